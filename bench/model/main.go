//go:build cgo

// Command model compares dapltest and libdaplgo with stock uDAPL and perftest on the model adapter,
// at native speed. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/bench/internal/tool"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/testing/datconftest"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
	"github.com/kubedapl/kubedapl/internal/testing/netns"
)

// The names of the two providers in dat.conf.
const ourIA, stockIA = "go", "scm"

func main() { tool.Main(run) }

func run(ctx context.Context) error {
	options := measure.Flags(flag.CommandLine)
	bin := flag.String("bin", "bin", "the `folder` that holds dapltest and libdaplgo.so.2")
	flag.Parse()
	if ran, err := ibmodel.Enter(ctx); ran || err != nil {
		return err
	}

	folder, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	err = datconftest.Use(folder, datconf.NewEntry(ourIA, datconf.Go, "model0 1"), datconf.NewEntry(stockIA, datconf.SCM, "model0 1"))
	if err := errors.Join(err, os.Setenv("LD_LIBRARY_PATH", *bin)); err != nil {
		return err
	}
	all, err := rows(filepath.Join(*bin, "dapltest"))
	if err != nil {
		return err
	}
	return options.Run(ctx, all, os.Stdout, os.Stderr)
}

// newPair returns two hosts that each have such a port.
func newPair(port ibmodel.Port) (tool.Pair, error) {
	server, serverErr := ibmodel.AddHost(port)
	client, clientErr := ibmodel.AddHost(port)
	return tool.Pair{Server: machine(server), Client: machine(client), Addr: netns.Addr}, errors.Join(serverErr, clientErr)
}

func machine(host ibmodel.Host) tool.Machine {
	return func(ctx context.Context, args ...string) (tool.Process, error) {
		onHost := host.Command(args...)
		return tool.Local(ctx, onHost...)
	}
}
