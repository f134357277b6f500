package standin

import (
	"context"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Run is one run of one test, as its client is asked for it.
type Run struct {
	// Client and Server are nodes.
	Client, Server string
	// Job and ServerJob are the two ends.
	Job, ServerJob runnerapi.Job
}

// Measured is what a run on a healthy link gives.
func Measured() runnerapi.Reply {
	return runnerapi.Reply{BitsPerSecond: 90e9, Latency: runnerapi.Latency{P50: 2 * time.Microsecond}}
}

// server is a job that waits for its client.
type server struct {
	node    string
	job     runnerapi.Job
	verdict chan *runnerapi.Failure
}

// engine is a runnerapi.Engine whose two ends meet in memory.
type engine struct{ *runner }

func (e engine) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) *runnerapi.Failure {
	waiting := server{e.node, job, make(chan *runnerapi.Failure, 1)}
	e.mu.Lock()
	e.lastPort = e.lastPort%65535 + 1
	at := netip.AddrPortFrom(job.Adapter.PodIP, e.lastPort)
	e.servers[at] = waiting
	e.mu.Unlock()
	defer e.take(at)
	listening(at)
	select {
	case failure := <-waiting.verdict:
		return failure
	case <-ctx.Done():
		return nil
	}
}

func (e engine) Run(ctx context.Context, job runnerapi.Job) runnerapi.Reply {
	peer, found := e.take(job.Server)
	if !found {
		return runnerapi.Reply{Failure: &runnerapi.Failure{Stage: cause.StageConnect, Cause: "Refused", Message: "nothing listens there"}}
	}
	reply, verdict := Measured(), (*runnerapi.Failure)(nil)
	if e.Behave != nil {
		reply, verdict = e.Behave(ctx, Run{e.node, peer.node, job, peer.job})
	}
	// A server that was never reached has nothing to say.
	if reply.Failure == nil || reply.Failure.Stage != cause.StageConnect {
		peer.verdict <- verdict
	}
	return reply
}

// watch reports a healthy port whose link is what the plan says, and which is idle unless Busy says otherwise.
func (e engine) watch(_ context.Context, job runnerapi.Job) runnerapi.Watch {
	return runnerapi.FixedWatch(runnerapi.PortReport{Software: job.Adapter.Soft, Busy: e.Busy != nil && e.Busy(e.node, job.Adapter.Device)})
}

func (e engine) take(at netip.AddrPort) (server, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	waiting, found := e.servers[at]
	delete(e.servers, at)
	return waiting, found
}
