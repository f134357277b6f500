// Package monitor is the agent that probes the fabric from each node, all the time. It counts answers and
// losses; the operator chooses its peers and judges.
package monitor

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"os"
	"strconv"

	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Main is "dapltest monitor", given the words after it. It serves until ctx ends, and returns the exit status.
func Main(ctx context.Context, argv []string, stderr io.Writer) int {
	flags := flag.NewFlagSet("dapltest monitor", flag.ContinueOnError)
	flags.SetOutput(stderr)
	address := flags.String("address", "", "the address on which to take the operator's calls (default all)")
	port := flags.Int("port", 61920, fmt.Sprintf("the TCP port on which to take them; the next %d are the qualifiers for probes", monitorapi.MaxPorts))
	keyFile := flags.String("operator-key-file", "", "the public key of the only caller to accept")
	tokenFile := flags.String("token-file", "", "the service account token by which the operator knows this pod")
	switch err := flags.Parse(argv); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case *keyFile == "" || *tokenFile == "" || *port < 1 || *port > math.MaxUint16-monitorapi.MaxPorts:
		fmt.Fprintln(stderr, "dapltest monitor: it needs --operator-key-file, --token-file and a valid --port; set the chart's monitor.enabled instead")
		return 2
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(*address, strconv.Itoa(*port)))
	if err != nil {
		fmt.Fprintf(stderr, "dapltest monitor: %v; free the port, or move it with the chart's monitor.port\n", err)
		return 1
	}
	// The kubelet keeps both files current.
	acceptor := runnerapi.Acceptor{
		Operator: func() (runnerapi.PublicKey, error) {
			text, err := os.ReadFile(*keyFile)
			if err != nil {
				return runnerapi.PublicKey{}, err
			}
			return runnerapi.ParsePublicKey(string(text))
		},
		Token: func() ([]byte, error) { return os.ReadFile(*tokenFile) },
		Log:   slog.New(slog.NewTextHandler(stderr, nil)),
	}
	acceptor.Log.Info("waiting for the operator", "address", listener.Addr())
	if err := serve(ctx, acceptor, listener, uint16(*port+1)); err != nil {
		fmt.Fprintln(stderr, "dapltest monitor:", err)
		return 1
	}
	return 0
}
