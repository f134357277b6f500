package runner

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/stock"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Stock servers take their ports from this range. It lies below node ports and ephemeral ports, even
// after scm has added 1000, and away from the port of a user's own server on the same host network.
const (
	firstStockPort = 20000
	stockPortCount = 9000
	listenTries    = 3
)

// stockPorts hands out runs of ports in rotation, since stock dapltest cannot pick free ones.
type stockPorts struct {
	mu   sync.Mutex
	next int
}

func (p *stockPorts) take(count int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next+count > stockPortCount {
		p.next = 0
	}
	p.next += count
	return firstStockPort + p.next - count
}

// serveStock runs a stock server for cmd until its client tells it to quit, or it reports a failure.
func serveStock(ctx context.Context, job runnerapi.Job, cmd args.Command, ports *stockPorts, listening func(netip.AddrPort)) error {
	setup, err := newStockSetup(job.Adapter)
	if err != nil {
		return err
	}
	defer setup.remove()
	for try := 1; ; try++ {
		server := args.New(args.Server)
		server.IA, server.Port = iaName, ports.take(1+cmd.Connections())
		ready := false
		output, err := setup.execute(ctx, server, func(line string) (carryOn bool) {
			if !ready && strings.HasPrefix(line, stock.Ready) {
				ready = true
				listening(netip.AddrPortFrom(setup.address, uint16(server.Port)))
			}
			// A stock server outlives a failed test, and its client may then never tell it to quit.
			return !ready || stock.JudgeServer(stock.Ready+"\n"+line) == nil
		})
		err = worse(stock.JudgeServer(output), err)
		if failure, ok := errors.AsType[*stock.Failure](err); ready || try == listenTries || !ok || failure.Cause != cause.PortInUse {
			return err
		}
	}
}

// runStock runs cmd with a stock client, and then tells the server to quit, so that it gives its verdict.
func runStock(ctx context.Context, job runnerapi.Job, cmd args.Command) (runnerapi.Reply, error) {
	setup, err := newStockSetup(job.Adapter)
	if err != nil {
		return runnerapi.Reply{}, err
	}
	defer setup.remove()
	if err := setup.reach(ctx, job.Server); err != nil {
		return runnerapi.Reply{}, err
	}
	figures, err := stock.Retry(stock.ErrEarlyDisconnect, func() (stock.Figures, error) { return setup.client(ctx, cmd) })
	if err != nil {
		return runnerapi.Reply{}, err
	}
	quit := args.New(args.Quit)
	quit.IA, quit.Server, quit.Port = cmd.IA, cmd.Server, cmd.Port
	// The server may have ended by itself. If it has not, and does not now, its own run fails.
	_, _ = setup.client(ctx, quit)
	return runnerapi.Reply{
		BitsPerSecond: figures.BitsPerSecond,
		Latency:       runnerapi.Latency{P50: figures.Latency, Max: figures.MaxLatency},
	}, nil
}

func (s *stockSetup) client(ctx context.Context, cmd args.Command) (stock.Figures, error) {
	output, exit := s.execute(ctx, cmd, func(string) bool { return true })
	figures, err := stock.Judge(cmd, output)
	return figures, worse(err, exit)
}

// worse joins the verdict on a process's output with how it ended. Either alone is a failure.
func worse(verdict, exit error) error {
	if _, ours := errors.AsType[*dapltest.Failure](exit); ours {
		return exit
	}
	switch {
	case exit == nil:
		return verdict
	case verdict == nil:
		return &stock.Failure{Stage: cause.StageDisconnect, Cause: cause.Internal, Line: exit.Error()}
	}
	return fmt.Errorf("%w (%w)", verdict, exit)
}
