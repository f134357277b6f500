package runner

import (
	"cmp"
	"context"
	"errors"
	"net/netip"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// open opens adapter afresh for each run, so that no run inherits another's state.
func open(adapter runnerapi.Adapter) (*dapl.IA, error) {
	params, err := datconf.ParseParams(adapter.IAParams)
	if err != nil {
		return nil, setupFailure(cause.Unsupported, err)
	}
	if params.Soft && params.Netdev == "" {
		params.Address = adapter.PodIP // of all local addresses, the one that other runners can reach
	}
	ia, err := provider.OpenEntry(datconf.NewEntry(iaName, datconf.Go, params.String()))
	if err != nil {
		return nil, dapltest.OpenFailure(err)
	}
	return ia, nil
}

// serve serves one client, on whatever ports are free.
func serve(ctx context.Context, adapter runnerapi.Adapter, cmd args.Command, listening func(netip.AddrPort)) error {
	ia, err := open(adapter)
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
	listening(server.Addr())
	err = server.Serve(serving)
	return cmp.Or(err, verdict)
}

func run(ctx context.Context, adapter runnerapi.Adapter, cmd args.Command) (runnerapi.Reply, error) {
	ia, err := open(adapter)
	if err != nil {
		return runnerapi.Reply{}, err
	}
	defer ia.Close()
	result, err := dapltest.Run(ctx, ia, cmd, dapltest.Observer{})
	if err != nil {
		return runnerapi.Reply{}, err
	}
	return runnerapi.Reply{
		BitsPerSecond: result.BitsPerSecond(),
		Latency:       runnerapi.Latency{P50: result.Latency.P50, P99: result.Latency.P99, Max: result.Latency.Max},
	}, nil
}
