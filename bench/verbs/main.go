// Command verbs compares dapltest and libdaplgo with stock uDAPL and perftest, between two guests
// of the lab. It needs root. See docs/performance.md.
package main

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/bench/internal/tool"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// The guests' paths.
const (
	ourDapltest   = "/opt/kubedapl/dapltest"
	stockDapltest = "dapltest-stock"
	library       = "/usr/lib/libdaplgo.so.2"
)

func main() { tool.Main(run) }

func run(ctx context.Context) error {
	options := measure.Flags(flag.CommandLine)
	bin := flag.String("bin", "bin", "the `folder` that holds dapltest and libdaplgo.so.2")
	flag.Parse()

	guests, err := lab.Start(ctx, lab.Config{Guests: 2})
	if err != nil {
		return err
	}
	defer guests.Close()
	for _, path := range []string{ourDapltest, library} {
		if err := guests.Install(ctx, filepath.Join(*bin, filepath.Base(path)), path); err != nil {
			return err
		}
	}
	server, client := guests.Guests[0], guests.Guests[1]
	on := func(rail lab.Rail, driver string) []measure.Row {
		return rows(tool.Pair{Server: machine(server), Client: machine(client), Addr: server.Addr(rail)}, driver)
	}
	return options.Run(ctx, slices.Concat(on(lab.RoCE, "rxe"), on(lab.IWARP, "siw")), os.Stdout, os.Stderr)
}

func machine(g *lab.Guest) tool.Machine {
	return func(ctx context.Context, args ...string) (tool.Process, error) {
		return g.Start(ctx, lab.Command{Args: args})
	}
}
