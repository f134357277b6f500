package runnertest

import (
	"context"
	"errors"
	"net/netip"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/service"
)

// fakeNode is one runner's service.Tool and service.Machine.
type fakeNode struct {
	fabric *Fabric
	name   string
}

func (n *fakeNode) open(job runnerapi.Job) error {
	if n.fabric.Open == nil {
		return nil
	}
	return n.fabric.Open(n.name, job)
}

func (n *fakeNode) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) error {
	if err := n.open(job); err != nil {
		return err
	}
	verdict := make(chan error, 1)
	at := n.fabric.listen(server{n.name, job, verdict})
	defer n.fabric.take(at)
	listening(at)
	select {
	case err := <-verdict:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (n *fakeNode) Run(ctx context.Context, job runnerapi.Job, at netip.AddrPort) (runnerapi.Measurement, error) {
	if err := n.open(job); err != nil {
		return runnerapi.Measurement{}, err
	}
	peer, found := n.fabric.take(at)
	if !found {
		return runnerapi.Measurement{}, Fail(cause.StageConnect, cause.Refused).ClientErr
	}
	outcome := Pass()
	if n.fabric.Behave != nil {
		outcome = n.fabric.Behave(ctx, Run{n.name, peer.node, job, peer.job})
	}
	if failure, ok := errors.AsType[*runnerapi.Failure](outcome.ClientErr); !ok || failure.Stage != cause.StageConnect {
		peer.verdict <- outcome.ServerErr
	}
	return outcome.Measurement, outcome.ClientErr
}

func (*fakeNode) Locate(adapter runnerapi.Adapter) (runnerapi.Adapter, error) { return adapter, nil }

func (n *fakeNode) Watch(_ context.Context, job runnerapi.Job) service.Watch {
	if n.fabric.Port == nil {
		return fixedWatch{runnerapi.PortReport{Software: job.Adapter.Soft}}
	}
	return fixedWatch{n.fabric.Port(n.name, job)}
}

type fixedWatch struct{ report runnerapi.PortReport }

func (w fixedWatch) Busy() bool                       { return w.report.Busy }
func (w fixedWatch) Report(bool) runnerapi.PortReport { return w.report }
func (fixedWatch) Start()                             {}
func (fixedWatch) Close()                             {}
