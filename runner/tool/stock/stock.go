// Package stock runs a runner's jobs on the dapltest program of uDAPL.
package stock

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/kubedapl/kubedapl/dapltest/args"
	stockoutput "github.com/kubedapl/kubedapl/dapltest/stock"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/tool/internal/portrange"
)

const iaName = "dapl0"

// Tool is the service.Tool for [runnerapi.ToolStock].
type Tool struct{}

// Serve serves one client.
func (Tool) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) error {
	cmd, err := command(job)
	if err != nil {
		return err
	}
	return describe(serve(ctx, job, cmd, listening))
}

// Run runs job as a client of server.
func (Tool) Run(ctx context.Context, job runnerapi.Job, server netip.AddrPort) (runnerapi.Measurement, error) {
	cmd, err := command(job)
	if err != nil {
		return runnerapi.Measurement{}, err
	}
	measured, err := run(ctx, job, cmd, server)
	return measured, describe(err)
}

func command(job runnerapi.Job) (args.Command, error) {
	cmd, err := args.ParseTest(job.Args)
	if err == nil && !cmd.StockCanRun() {
		err = errors.New("stock dapltest has no --duration, --warmup or --endpoints; remove them, or use provider go")
	}
	if err != nil {
		return cmd, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	return cmd, nil
}

// describe turns the verdict on the program's output into the protocol's failure.
func describe(err error) error {
	if failure, ok := errors.AsType[*stockoutput.Failure](err); ok {
		return &runnerapi.Failure{Stage: failure.Stage, Cause: failure.Cause, Message: err.Error()}
	}
	return err
}

// serve runs a stock server for cmd until its client tells it to quit, or it reports a failure.
func serve(ctx context.Context, job runnerapi.Job, cmd args.Command, listening func(netip.AddrPort)) error {
	setup, err := newSetup(job)
	if err != nil {
		return err
	}
	defer setup.remove()
	for try := 1; ; try++ {
		server := args.New(args.Server)
		server.IA, server.Port = iaName, portrange.Take(1+cmd.Connections())
		ready := false
		output, err := setup.execute(ctx, server, func(line string) (carryOn bool) {
			if !ready && strings.HasPrefix(line, stockoutput.Ready) {
				ready = true
				listening(netip.AddrPortFrom(setup.address, uint16(server.Port)))
			}
			// A stock server outlives a failed test, and its client may then never tell it to quit.
			return !ready || stockoutput.JudgeServer(stockoutput.Ready+"\n"+line) == nil
		})
		err = worse(stockoutput.JudgeServer(output), err)
		if failure, ok := errors.AsType[*stockoutput.Failure](err); ready || try == portrange.Tries || !ok || failure.Cause != cause.PortInUse {
			return err
		}
	}
}

// run runs cmd with a stock client, and then tells the server to quit, so that it gives its verdict.
func run(ctx context.Context, job runnerapi.Job, cmd args.Command, server netip.AddrPort) (runnerapi.Measurement, error) {
	setup, err := newSetup(job)
	if err != nil {
		return runnerapi.Measurement{}, err
	}
	defer setup.remove()
	if err := setup.reach(ctx, server); err != nil {
		return runnerapi.Measurement{}, err
	}
	cmd.IA, cmd.Server, cmd.Port = iaName, server.Addr().String(), int(server.Port())
	// Only the client starts again, unlike after a Race, so that the server can still report a message that it never got.
	figures, err := stockoutput.Retry(stockoutput.ErrEarlyDisconnect, func() (stockoutput.Figures, error) { return setup.client(ctx, cmd) })
	if err != nil {
		return runnerapi.Measurement{}, err
	}
	quit := args.New(args.Quit)
	quit.IA, quit.Server, quit.Port = cmd.IA, cmd.Server, cmd.Port
	// The server may have ended by itself. If it has not, and does not now, its own run fails.
	_, _ = setup.client(ctx, quit)
	return runnerapi.Measurement{
		BitsPerSecond: figures.BitsPerSecond,
		Latency:       runnerapi.Latency{P50: figures.Latency, Max: figures.MaxLatency},
	}, nil
}

func (s *setup) client(ctx context.Context, cmd args.Command) (stockoutput.Figures, error) {
	output, exit := s.execute(ctx, cmd, func(string) bool { return true })
	figures, err := stockoutput.Judge(cmd, output)
	return figures, worse(err, exit)
}

// worse joins the verdict on a process's output with how it ended. Either alone is a failure.
func worse(verdict, exit error) error {
	if _, ours := errors.AsType[*runnerapi.Failure](exit); ours {
		return exit
	}
	switch {
	case exit == nil:
		return verdict
	case verdict == nil:
		return &stockoutput.Failure{Stage: cause.StageDisconnect, Cause: cause.Internal, Line: exit.Error()}
	}
	return fmt.Errorf("%w (%w)", verdict, exit)
}
