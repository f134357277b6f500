package service

import (
	"context"
	"net/netip"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// A Tool measures. Its methods run concurrently, and return soon after ctx ends. An error that is not a
// [*runnerapi.Failure] counts as the tool's own fault, and so is never held against the fabric.
type Tool interface {
	// Serve calls listening once it is ready, and returns when one client has been served.
	Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) error
	// Run runs job as a client of server.
	Run(ctx context.Context, job runnerapi.Job, server netip.AddrPort) (runnerapi.Measurement, error)
}

// A Machine is the runner's node. Its methods run concurrently.
type Machine interface {
	// Locate returns adapter with the name that its device has now.
	Locate(adapter runnerapi.Adapter) (runnerapi.Adapter, error)
	// Watch begins to follow job's port. It may take a few seconds to learn whether that is busy.
	Watch(ctx context.Context, job runnerapi.Job) Watch
}

// A Watch follows a runner's own port through one job. Start and Report may be called at any time.
type Watch interface {
	// Busy reports whether the port was carrying other traffic when the watch began.
	Busy() bool
	// Start says that the job has stopped waiting for others, and that its traffic begins.
	Start()
	// Report describes the port since the watch began.
	Report(failed bool) runnerapi.PortReport
	// Close says that the job has stopped using the port.
	Close()
}
