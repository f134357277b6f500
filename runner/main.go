// Package runner is the program in a DaplTest's runner pods. It joins the service that takes the
// operator's calls to the tools that measure, and to the node's ports.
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

	"github.com/kubedapl/kubedapl/runner/portwatch"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/service"
	"github.com/kubedapl/kubedapl/runner/tool/native"
	"github.com/kubedapl/kubedapl/runner/tool/perftest"
	"github.com/kubedapl/kubedapl/runner/tool/stock"
)

// Main is "dapltest runner", given the words after it. It serves until ctx ends or the operator has
// been silent for too long, and returns the exit status.
func Main(ctx context.Context, argv []string, stderr io.Writer) int {
	flags := flag.NewFlagSet("dapltest runner", flag.ContinueOnError)
	flags.SetOutput(stderr)
	address := flags.String("address", "", "the address on which to take the operator's calls (default all)")
	port := flags.String("port", "61900", "the TCP port on which to take them")
	idle := flags.Duration("idle", 15*time.Minute, "how long to go on without a call")
	operatorKey := flags.String("operator-key", "", "the public key of the only caller to accept")
	tokenFile := flags.String("token-file", "", "the service account token by which the operator knows this pod")
	switch err := flags.Parse(argv); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	}
	operator, err := runnerapi.ParsePublicKey(*operatorKey)
	if err != nil || *tokenFile == "" {
		fmt.Fprintln(stderr, "dapltest runner: it needs --operator-key and --token-file; only the operator starts runners, so create a DaplTest instead")
		return 2
	}
	machine := portwatch.New("/")
	go machine.StartMeters()
	server := service.Server{
		Acceptor: runnerapi.Acceptor{
			Operator: operator.Fixed,
			Token:    func() ([]byte, error) { return os.ReadFile(*tokenFile) }, // the kubelet renews it
			Log:      slog.New(slog.NewTextHandler(stderr, nil)),
		},
		Tools: map[runnerapi.ToolName]service.Tool{
			runnerapi.ToolDapltest: native.Tool{}, runnerapi.ToolStock: stock.Tool{}, runnerapi.ToolPerftest: &perftest.Tool{Root: "/"},
		},
		Machine: machine,
		Idle:    *idle,
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(*address, *port))
	if err != nil {
		fmt.Fprintf(stderr, "dapltest runner: %v; free the port, or move it with the chart's runner.port\n", err)
		return 1
	}
	server.Log.Info("waiting for the operator", "address", listener.Addr())
	if err := server.Serve(ctx, listener); err != nil {
		fmt.Fprintln(stderr, "dapltest runner:", err)
		return 1
	}
	return 0
}
