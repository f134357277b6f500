//go:build cgo

package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/stock"
	"github.com/kubedapl/kubedapl/internal/testing/datconftest"
	"github.com/kubedapl/kubedapl/internal/testing/dattools"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
	"github.com/kubedapl/kubedapl/internal/testing/netns"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

var stockTests = []string{everyOperation, "-T P -i 100 -p 16 RW 65536 2", "-T P -i 100 RR 4096 2", "-T P -i 100 -p 1 -m p RW 4 1"}

// stockHost returns a new host on which stock programs use the provider scm.
func stockHost(t *testing.T, port ibmodel.Port, env ...string) dattools.End {
	t.Helper()
	host, err := ibmodel.AddHost(port)
	must(t, err)
	path, err := datconftest.Write(t.TempDir(), datconf.NewEntry("scm", datconf.SCM, "model0 1"))
	must(t, err)
	return dattools.End{IA: "scm", Addr: netns.Addr, Dapltest: "/usr/bin/dapltest", Start: func(t *testing.T, args ...string) dattools.Process {
		t.Helper()
		return dattools.Local(t, host.Command(slices.Concat([]string{"DAT_OVERRIDE=" + path}, env, args)...)...)
	}}
}

// No code of kubedapl's but the model takes part in this test and the next.
func TestModelCarriesStockDAPL(t *testing.T) {
	server, client := stockHost(t, ibmodel.Port{}), stockHost(t, ibmodel.Port{})
	port := serveStock(t, server, 20000)
	for _, test := range stockTests {
		must(t, runStock(t, client, port, test))
	}
}

func TestModelCarriesPerftest(t *testing.T) {
	server, client := stockHost(t, ibmodel.Port{}), stockHost(t, ibmodel.Port{})
	for i, program := range []string{"ib_write_bw", "ib_read_bw", "ib_send_bw", "ib_atomic_bw", "ib_write_lat", "ib_read_lat", "ib_send_lat"} {
		t.Run(program, func(t *testing.T) {
			words := strings.Fields(fmt.Sprintf("%s -F -d model0 -n 200 -p %d", program, 18000+i))
			serving := server.Start(t, words...)
			must(t, serving.AwaitOutput("Waiting for client"))
			testenv.Eventually(t, func() error { return client.Start(t, append(words, netns.Addr)...).Wait() })
			must(t, serving.Wait())
		})
	}
}

func serveStock(t *testing.T, end dattools.End, port uint16) uint16 {
	t.Helper()
	must(t, end.Start(t, end.Dapltest, "-T", "S", "-D", end.IA, "-n", fmt.Sprint(port)).AwaitOutput(stock.Ready))
	return port
}

func runStock(t *testing.T, end dattools.End, port uint16, test string) error {
	t.Helper()
	words := strings.Fields(test)
	words = slices.Concat([]string{end.Dapltest}, words[:2], []string{"-s", end.Addr, "-D", end.IA, "-n", fmt.Sprint(port)}, words[2:])
	_, err := stock.Retry(stock.ErrEarlyDisconnect, func() (stock.Figures, error) {
		client := end.Start(t, words...)
		if err := client.Wait(); err != nil {
			return stock.Figures{}, err
		}
		return stock.Judge(command(t, port, test), client.Output())
	})
	return err
}

func TestInteroperatesWithStock(t *testing.T) {
	for i, c := range []struct {
		name    string
		port    ibmodel.Port
		options string
		env     []string
	}{
		{name: "defaults"},
		{
			"a partition and a service level", ibmodel.Port{PKeys: limitedDefault, DroppedLevels: 1},
			"pkey=0x8001 sl=3", []string{"DAPL_IB_PKEY=0x8001", "DAPL_IB_SL=3"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			ibmodel.Use(t, c.port)
			ours, theirs := open(t, 0, c.options), stockHost(t, c.port, c.env...)
			ourPort, theirPort := serve(t, ours, dapltest.ServerConfig{}), serveStock(t, theirs, uint16(10000+3000*i))
			for _, test := range stockTests {
				must(t, runStock(t, theirs, ourPort, test))
				must(t, run(t.Context(), ours, command(t, theirPort, test)))
			}
		})
	}
}
