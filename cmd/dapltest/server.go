package main

import (
	"context"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/stock"
)

// serve fails only if the server itself does. A client's failure is that client's exit status.
func (p program) serve(ctx context.Context, cmd args.Command) int {
	ia, err := provider.Open(cmd.IA)
	if err != nil {
		return p.fail(cmd, dapltest.OpenFailure(err))
	}
	defer ia.Close()
	attrs := ia.Attributes()

	// Scripts wait for this line before they start each client.
	ready := func() { fmt.Fprintf(p.stdout, "%s - %s\n", stock.Ready, cmd.IA) }
	report := func(s dapltest.Session) {
		p.printSession(s)
		if s.Command.Mode != args.Quit && ctx.Err() == nil {
			ready()
		}
	}
	if cmd.JSON {
		report = func(s dapltest.Session) {
			r := recordOf(ia, s.Command, nil, s.Err)
			r.Client, r.Server = "", attrs.Addr.String()
			if s.Client.IsValid() {
				r.Client = s.Client.Addr().String()
			}
			p.printJSON(r)
		}
	}
	server, err := dapltest.Listen(ia, dapltest.ServerConfig{Port: cmd.Port, Timeout: cmd.Timeout, OnSession: report})
	if err != nil {
		return p.fail(cmd, err)
	}
	if cmd.JSON {
		p.printJSON(map[string]string{"listening": server.Addr().String(), "device": attrs.Device, "transport": attrs.Transport})
	} else {
		fmt.Fprintf(p.stdout, "Listening at %v over %s (%s)\n", server.Addr(), attrs.Transport, attrs.Device)
		ready()
	}
	if err := server.Serve(ctx); err != nil {
		return p.fail(cmd, err)
	}
	return exitPassed
}

func (p program) printSession(s dapltest.Session) {
	switch {
	case s.Err != nil:
		p.printFailure(s.Err)
	case s.Command.Mode == args.Quit:
		fmt.Fprintf(p.stdout, "Client %v asked the server to quit\n", s.Client.Addr())
	default:
		fmt.Fprintf(p.stdout, "PASSED: client %v: %s\n", s.Client.Addr(), testArgs(s.Command))
	}
}
