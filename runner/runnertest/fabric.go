// Package runnertest is the fake runner: the real service, with a tool that moves no data.
package runnertest

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/service"
)

// Fabric joins fake runners in memory. In the zero value every run passes at once, on idle ports.
type Fabric struct {
	// Behave decides how a run ends.
	Behave func(ctx context.Context, run Run) Outcome
	// Open returns the error, if any, of a job that opens its port.
	Open func(node string, job runnerapi.Job) error
	// Port returns what a runner sees of a job's port.
	Port func(node string, job runnerapi.Job) runnerapi.PortReport

	mu       sync.Mutex
	servers  map[netip.AddrPort]server
	lastPort uint16
}

// Run is one run of one test.
type Run struct {
	// Client and Server are nodes.
	Client, Server string
	// Job and ServerJob are the two ends.
	Job, ServerJob runnerapi.Job
}

// Uses reports whether either end of the run is this device.
func (r Run) Uses(node, device string) bool {
	return r.Client == node && r.Job.Adapter.Device == device || r.Server == node && r.ServerJob.Adapter.Device == device
}

// Outcome is how a run ends. A client that fails at stage connect leaves its server listening.
type Outcome struct {
	runnerapi.Measurement

	ClientErr, ServerErr error
}

// Pass is a run on a healthy link of 100 Gb/s.
func Pass() Outcome {
	return Outcome{Measurement: runnerapi.Measurement{BitsPerSecond: 90e9, Latency: runnerapi.Latency{P50: 2 * time.Microsecond}}}
}

// Fail is a run whose client fails.
func Fail(stage cause.Stage, why cause.Cause) Outcome {
	return Outcome{ClientErr: &runnerapi.Failure{Stage: stage, Cause: why, Message: "as the test asked"}}
}

// Runner returns the service of a runner on node.
func (f *Fabric) Runner(node string, operator runnerapi.PublicKey, token string) *service.Server {
	fake := &fakeNode{f, node}
	return &service.Server{
		Acceptor: runnerapi.Acceptor{
			Operator: operator.Fixed, Token: func() ([]byte, error) { return []byte(token), nil }, Log: slog.New(slog.DiscardHandler),
		},
		Tools:   map[runnerapi.ToolName]service.Tool{runnerapi.ToolDapltest: fake, runnerapi.ToolStock: fake, runnerapi.ToolPerftest: fake},
		Machine: fake,
		Idle:    time.Hour,
	}
}

// server is a job that waits for its client.
type server struct {
	node    string
	job     runnerapi.Job
	verdict chan error
}

func (f *Fabric) listen(s server) netip.AddrPort {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.servers == nil {
		f.servers = map[netip.AddrPort]server{}
	}
	f.lastPort = f.lastPort%65535 + 1
	at := netip.AddrPortFrom(s.job.Adapter.PodIP, f.lastPort)
	f.servers[at] = s
	return at
}

func (f *Fabric) take(at netip.AddrPort) (server, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s, found := f.servers[at]
	delete(f.servers, at)
	return s, found
}
