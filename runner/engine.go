package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"

	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/stock"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// iaName is the adapter's name in commands and in stock's dat.conf.
const iaName = "dapl0"

// engine hands each job to our dapltest or to the stock one, and logs how it ended.
type engine struct {
	log   *slog.Logger
	ports stockPorts
}

// Serve implements runnerapi.Engine.
func (e *engine) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) *runnerapi.Failure {
	cmd, err := command(job)
	switch {
	case err != nil:
	case job.Adapter.Stock == "":
		err = serve(ctx, job.Adapter, cmd, listening)
	default:
		err = serveStock(ctx, job, cmd, &e.ports, listening)
	}
	return e.conclude(ctx, "server", job, err)
}

// Run implements runnerapi.Engine.
func (e *engine) Run(ctx context.Context, job runnerapi.Job) runnerapi.Reply {
	var reply runnerapi.Reply
	cmd, err := command(job)
	cmd.Server, cmd.Port = job.Server.Addr().String(), int(job.Server.Port())
	switch {
	case err != nil:
	case job.Adapter.Stock == "":
		reply, err = run(ctx, job.Adapter, cmd)
	default:
		reply, err = runStock(ctx, job, cmd)
	}
	if failure := e.conclude(ctx, "client", job, err); failure != nil {
		return runnerapi.Reply{Failure: failure}
	}
	return reply
}

func command(job runnerapi.Job) (args.Command, error) {
	cmd, err := args.ParseTest(job.Args)
	if err != nil {
		return cmd, setupFailure(cause.Unsupported, err)
	}
	if job.Adapter.Stock != "" && !cmd.StockCanRun() {
		return cmd, setupFailure(cause.Unsupported, errors.New("stock dapltest has no --duration, --warmup or --endpoints; remove them, or use provider go"))
	}
	cmd.IA = iaName
	return cmd, nil
}

// conclude logs the end of a job and describes err, if any, for the operator.
func (e *engine) conclude(ctx context.Context, role string, job runnerapi.Job, err error) *runnerapi.Failure {
	log := e.log.With("role", role, "round", job.Key.Round, "device", job.Adapter.Device, "args", job.Args)
	if err == nil {
		log.Info("done")
		return nil
	}
	log.Warn("failed", "error", err)
	failure := &runnerapi.Failure{Stage: cause.StageOpen, Cause: cause.Internal, Message: err.Error()}
	if ours, ok := errors.AsType[*dapltest.Failure](err); ok {
		failure.Stage, failure.Cause, failure.Message = ours.Stage, ours.Cause, ours.Err.Error()
		failure.Secondhand = ours.Remote
	} else if theirs, ok := errors.AsType[*stock.Failure](err); ok {
		failure.Stage, failure.Cause = theirs.Stage, theirs.Cause
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		failure.Cause = cause.Timeout
		failure.Message = fmt.Sprintf("not finished within the test's timeout of %s: %s", job.Timeout, failure.Message)
	}
	failure.Secondhand = failure.Secondhand || failure.Cause == cause.PeerLost
	return failure
}
