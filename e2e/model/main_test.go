//go:build cgo

package model

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
	"github.com/kubedapl/kubedapl/internal/testing/netns"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestMain(m *testing.M) { ibmodel.Main(m) }

// everyOperation sends packets of the full MTU both ways, and checks their bytes.
const everyOperation = "-T T -i 10 -V -t 2 -w 2 client SR 256 server RW 8192 client RR 8192 2 server SR 256"

// In these tables a key with its top bit is that of a full member.
var (
	limitedDefault = []uint16{0x7fff, 0x8001}
	fullDefault    = []uint16{0xffff, 0x8001}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryOpen(adapter int, options string) (*dapl.IA, error) {
	return provider.OpenEntry(datconf.NewEntry("dapl0", datconf.Go, ibmodel.Device(adapter)+" 1 "+options))
}

// open opens an adapter of the host that this process uses.
func open(t *testing.T, adapter int, options string) *dapl.IA {
	t.Helper()
	ia, err := tryOpen(adapter, options)
	must(t, err)
	t.Cleanup(func() { must(t, ia.Close()) })
	return ia
}

// serve runs our dapltest server until the test ends, and returns its port.
func serve(t *testing.T, ia *dapl.IA, config dapltest.ServerConfig) uint16 {
	t.Helper()
	server, err := dapltest.Listen(ia, config)
	must(t, err)
	testenv.Background(t, server.Serve)
	return server.Addr().Port()
}

func command(t *testing.T, port uint16, test string) args.Command {
	t.Helper()
	cmd, err := args.Parse(strings.Fields(fmt.Sprintf("-s %s -n %d %s", netns.Addr, port, test)))
	must(t, err)
	return cmd
}

func run(ctx context.Context, ia *dapl.IA, cmd args.Command) error {
	_, err := dapltest.Run(ctx, ia, cmd, dapltest.Observer{})
	return err
}
