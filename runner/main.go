// Package runner is the service in a DaplTest's runner pods. It runs one end of each test that the
// operator asks for, with this module's engine or with stock dapltest.
package runner

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Main is "dapltest runner", given the words after it. It serves until ctx ends or the operator has
// been silent for too long, and returns the exit status.
func Main(ctx context.Context, argv []string, stderr io.Writer) int {
	flags := flag.NewFlagSet("dapltest runner", flag.ContinueOnError)
	flags.SetOutput(stderr)
	address := flags.String("address", "", "the address on which to take the operator's calls (default all)")
	port := flags.String("port", "61900", "the TCP port on which to take them")
	idle := flags.Duration("idle", 15*time.Minute, "how long to go on without a call")
	switch err := flags.Parse(argv); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	}
	server, err := serverFromEnvironment()
	if err != nil {
		fmt.Fprintf(stderr, "dapltest runner: %v; only the operator starts runners, so create a DaplTest instead\n", err)
		return 2
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	server.Engine, server.Idle = &engine{log: log}, *idle
	node := newMachine("/")
	go node.startMeters()
	server.Watch = node.watch
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(*address, *port))
	if err != nil {
		fmt.Fprintf(stderr, "dapltest runner: %v; free the port, or move it with the operator's --runner-port\n", err)
		return 1
	}
	log.Info("waiting for the operator", "address", listener.Addr())
	if err := server.Serve(ctx, listener); err != nil {
		fmt.Fprintln(stderr, "dapltest runner:", err)
		return 1
	}
	return 0
}

func serverFromEnvironment() (server runnerapi.Server, err error) {
	if server.Test = os.Getenv(runnerapi.EnvTest); server.Test == "" {
		return server, fmt.Errorf("%s is not set", runnerapi.EnvTest)
	}
	if server.Identity, err = runnerapi.ParseIdentity(os.Getenv(runnerapi.EnvIdentity)); err != nil {
		return server, fmt.Errorf("%s: %w", runnerapi.EnvIdentity, err)
	}
	if server.Operator, err = runnerapi.ParsePublicKey(os.Getenv(runnerapi.EnvOperatorKey)); err != nil {
		return server, fmt.Errorf("%s: %w", runnerapi.EnvOperatorKey, err)
	}
	return server, nil
}
