package executor

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// failureGrace is how long a server has to give its side of a client's failure. One that was never reached has none.
const failureGrace = 2 * time.Second

// A run is one test in one direction.
type run struct {
	lane           *lane
	client, server end
	// refused is set if a port cannot be opened as the test asks, so that no runner is called.
	refused bool
	// address is the server's, if the client is to start.
	address netip.AddrPort
	// wait is how long the server gets after its client.
	wait time.Duration
}

// An end is one side of a run.
type end struct {
	run   *run
	peer  *peer
	job   runnerapi.Job
	reply runnerapi.Reply
}

func (g *group) newRun(lane *lane, test *parsedTest) *run {
	r := &run{lane: lane}
	r.client, r.server = end{run: r, peer: g.peers[lane.Client.Node]}, end{run: r, peer: g.peers[lane.Server.Node]}
	if r.server.job, r.server.reply.Failure = g.job(lane.Server, test, false); r.server.reply.Failure == nil {
		r.client.job, r.client.reply.Failure = g.job(lane.Client, test, true)
	}
	r.refused = r.failed()
	return r
}

func (r *run) failed() bool { return r.client.reply.Failure != nil || r.server.reply.Failure != nil }

func (r *run) raced() bool { return r.client.reply.Failure != nil && r.client.reply.Failure.Race }

// lost reports whether a call to either runner has failed, so that what the other saw says nothing about the fabric.
func (r *run) lost() bool {
	return !r.refused && (r.client.peer.err != nil || r.server.peer.err != nil)
}

// replies holds both ends to a pass: only the server sees what was written to it.
func (r *run) replies() replies {
	got := replies{r.client.reply, r.server.reply}
	switch {
	case r.failed():
	case !r.address.IsValid():
		got.server.Failure = &runnerapi.Failure{Stage: cause.StageOpen, Cause: cause.Internal, Message: "it ended without listening"}
	case got.server.Unfinished:
		got.server.Failure = &runnerapi.Failure{
			Stage: cause.StageDisconnect, Cause: cause.Timeout, Message: fmt.Sprintf("still running %s after its client had finished", r.wait),
		}
	}
	return got
}

// step carries out runs together: no client starts until every end is ready. A call that fails sets its peer's err.
func step(ctx context.Context, runs []*run) {
	ends := map[*peer][]*end{}
	for _, r := range runs {
		if !r.refused {
			ends[r.server.peer] = append(ends[r.server.peer], &r.server)
			ends[r.client.peer] = append(ends[r.client.peer], &r.client)
		}
	}

	callAll(ctx, ends, (*runnerapi.Session).Prepare, func(e *end) runnerapi.Job { return e.job }, func(*end) bool { return true })
	for _, r := range runs {
		if r.server.reply.Failure != nil {
			r.client.reply = runnerapi.Reply{} // it had nothing to connect to
		}
		if !r.failed() && !r.lost() {
			r.address = r.server.reply.Listening
		}
	}

	callAll(ctx, ends, (*runnerapi.Session).Start, func(e *end) netip.AddrPort { return e.run.address },
		func(e *end) bool { return e.job.Client && e.run.address.IsValid() })
	for _, r := range runs {
		if r.address.IsValid() && !r.lost() {
			if r.wait = runnerapi.Grace; r.failed() {
				r.wait = failureGrace
			}
		}
	}

	callAll(ctx, ends, (*runnerapi.Session).Finish, func(e *end) time.Duration { return e.run.wait },
		func(e *end) bool { return !e.job.Client && e.reply.Failure == nil })
}

// callAll makes one call to each peer at once, with an argument for each of its ends. The ends that answer it keep their replies.
func callAll[T any](
	ctx context.Context, ends map[*peer][]*end,
	call func(*runnerapi.Session, context.Context, []T) ([]runnerapi.Reply, error), argument func(*end) T, answers func(*end) bool,
) {
	var calls sync.WaitGroup
	for peer, own := range ends {
		if peer.err != nil {
			continue
		}
		calls.Go(func() {
			arguments := make([]T, len(own))
			for i, e := range own {
				arguments[i] = argument(e)
			}
			var replies []runnerapi.Reply
			replies, peer.err = call(peer.session, ctx, arguments)
			for i, reply := range replies {
				if answers(own[i]) {
					own[i].reply = reply
				}
			}
		})
	}
	calls.Wait()
}
