// Package native runs a runner's jobs on this module's dapltest engine.
package native

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const iaName = "dapl0"

// Tool is the service.Tool for [runnerapi.ToolDapltest].
type Tool struct{}

// Serve serves one client, on whatever ports are free.
func (Tool) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) error {
	cmd, err := args.ParseTest(job.Args)
	if err != nil {
		return runnerapi.OpenFailure(cause.Unsupported, err)
	}
	return describe(serve(ctx, job, cmd, listening))
}

// Run runs job as a client of server.
func (Tool) Run(ctx context.Context, job runnerapi.Job, server netip.AddrPort) (runnerapi.Measurement, error) {
	cmd, err := args.ParseTest(job.Args)
	if err != nil {
		return runnerapi.Measurement{}, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	cmd.IA, cmd.Server, cmd.Port = iaName, server.Addr().String(), int(server.Port())
	measured, err := run(ctx, job, cmd)
	return measured, describe(err)
}

// describe turns the engine's failure into the protocol's.
func describe(err error) error {
	if failure, ok := errors.AsType[*dapltest.Failure](err); ok {
		return &runnerapi.Failure{Stage: failure.Stage, Cause: failure.Cause, Message: failure.Err.Error(), CausedByPeer: failure.Remote, Echo: failure.Remote}
	}
	return err
}

// open opens the job's adapter afresh for each run, so that no run inherits another's state.
func open(job runnerapi.Job) (*dapl.IA, error) {
	adapter := job.Adapter
	fmt.Fprintf(job.Log, "opening %q for %s\n", adapter.IAParams, job.Args)
	params, err := datconf.ParseParams(adapter.IAParams)
	if err != nil {
		return nil, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	if params.Soft && params.Netdev == "" {
		params.Address = adapter.PodIP // of all local addresses, the one that other runners can reach
	}
	ia, err := provider.OpenEntry(datconf.NewEntry(iaName, datconf.Go, params.String()))
	if err != nil {
		return nil, dapltest.OpenFailure(err)
	}
	fmt.Fprintln(job.Log, "its address is", ia.Attributes().Addr)
	return ia, nil
}

func serve(ctx context.Context, job runnerapi.Job, cmd args.Command, listening func(netip.AddrPort)) error {
	ia, err := open(job)
	if err != nil {
		return err
	}
	defer ia.Close()

	serving, stop := context.WithCancel(ctx)
	defer stop()
	var verdict error = &dapltest.Failure{
		Stage: cause.StageConnect, Cause: cause.PeerLost, Err: errors.New("no client arrived"),
	}
	served := false
	server, err := dapltest.Listen(ia, dapltest.ServerConfig{Timeout: cmd.Timeout, OnSession: func(session dapltest.Session) {
		if served {
			return
		}
		// A caller that never sent a command may have been a port scanner, so the server waits on.
		if verdict, served = session.Err, session.Command.Mode != ""; served {
			stop()
		}
	}})
	if err != nil {
		return err
	}
	fmt.Fprintln(job.Log, "listening on", server.Addr())
	listening(server.Addr())
	err = server.Serve(serving)
	return cmp.Or(err, verdict)
}

func run(ctx context.Context, job runnerapi.Job, cmd args.Command) (runnerapi.Measurement, error) {
	ia, err := open(job)
	if err != nil {
		return runnerapi.Measurement{}, err
	}
	defer ia.Close()
	began := time.Now()
	log := func(text string) {
		fmt.Fprintf(job.Log, "after %s: %s\n", time.Since(began).Round(time.Millisecond), text)
	}
	result, err := dapltest.Run(ctx, ia, cmd, dapltest.Observer{Step: log, Notice: log})
	if err != nil {
		log("failed")
		return runnerapi.Measurement{}, err
	}
	return runnerapi.Measurement{
		BitsPerSecond: result.BitsPerSecond(),
		Latency:       runnerapi.Latency{P50: result.Latency.P50, P99: result.Latency.P99, Max: result.Latency.Max},
		MostBytes:     mostBytes(cmd, result),
	}, nil
}

// mostBytes bounds what a run put on the link in one direction, if no packet was sent twice.
func mostBytes(cmd args.Command, result *dapltest.Result) int64 {
	const (
		packetHeaders = 8   // an eighth of the payload covers them in packets of 1 KiB
		perOperation  = 256 // a short last packet, an acknowledgement, a read that confirms a write
		perConnection = 8 << 10
	)
	var iteration int64
	for _, op := range cmd.AllOps() {
		iteration += int64(op.Bytes() + op.Bytes()/packetHeaders + perOperation)
	}
	iterations := int64(cmd.Iterations) * int64(cmd.Connections())
	if cmd.Mode == args.Performance {
		iterations = result.WarmupOperations + result.Operations + int64(cmd.Iterations) // the last time one by one
	}
	return iteration*iterations + int64(cmd.Connections())*perConnection
}
