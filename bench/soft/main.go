// Command soft compares soft iWARP with plain TCP, UCX and libfabric on loopback.
// See docs/performance.md.
package main

import (
	"context"
	"flag"
	"os"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/bench/internal/tool"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/testing/datconftest"
	"github.com/kubedapl/kubedapl/internal/testing/netns"
)

func main() { tool.Main(run) }

func run(ctx context.Context) error {
	options := measure.Flags(flag.CommandLine)
	dapltest := flag.String("dapltest", "bin/dapltest", "the `path` of our dapltest")
	flag.Parse()
	if flag.Arg(0) == idleServerCommand {
		return serveIdle(ctx)
	}
	if !netns.Inside() {
		return netns.Rerun(ctx)
	}
	if err := netns.Configure(); err != nil {
		return err
	}

	folder, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	err = datconftest.Use(folder,
		datconf.NewEntry(plainIA, datconf.Go, loopback+" 0 transport=soft"),
		datconf.NewEntry(crcIA, datconf.Go, loopback+" 0 transport=soft crc=on"),
	)
	if err != nil {
		return err
	}
	return options.Run(ctx, rows(*dapltest), os.Stdout, os.Stderr)
}

// The names of the two adapters.
const plainIA, crcIA = "plain", "crc"
