package dattools

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
)

// A Program is a run of one of the dtest family, with the same options on both sides.
type Program struct {
	Command string
	// Ready is what the server prints once it listens. Without it, the server
	// is ready when it listens on the TCP port where it hands out its address.
	Ready  string
	Passed []string
}

// The runs that must pass.
var (
	Dtest     = dtest("")
	Dtestcm   = Program{Command: "dtestcm -c 20 -w", Passed: []string{"ALL 20 CONNECTED", "DAPL Connection Test Complete."}}
	Dtestsrq  = Program{Command: "dtestsrq -c 4 -B 4", Ready: "server ready on port", Passed: []string{"ALL 4 CONNECTED", "DAPL RC SRQ Test Complete."}}
	Dtestx    = Program{Command: "dtestx", Passed: []string{"IMMEDIATE_DATA test - PASSED", "CMP_SWAP test - PASSED", "FETCH_ADD test - PASSED", "immed/atomic test PASSED"}}
	DtestCNO  = dtest(" -c")
	DtestPoll = dtest(" -p")
	// DtestPingPong spins on the last byte of each write, and checks the rest.
	DtestPingPong = dtest(" -W -D")
	// DtestStream ends its writes with immediate data, if the adapter has that.
	DtestStream = dtest(" -w")
)

func dtest(options string) Program {
	return Program{Command: "dtest -b 4096 -B 10" + options, Passed: []string{"DAPL Test Complete. PASSED"}}
}

// Run runs the program's server and client, and judges both.
func (p Program) Run(t *testing.T, server, client End) {
	t.Helper()
	// dtest and dtestx hand out their address before they listen on it, so on a
	// busy machine a client can come too early. Nothing else is tried again.
	const attempts = 5
	for attempt := 1; ; attempt++ {
		serving := p.serve(t, server)
		calling := client.Start(t, slices.Concat(strings.Fields(p.Command), []string{"-P", client.IA, "-h", server.Addr})...)
		err := calling.Wait()
		if attempt < attempts && strings.Contains(calling.Output(), dapl.NonPeerRejected.String()) {
			t.Logf("the client came too early:\n%s", calling.Output())
			_ = serving.Signal(syscall.SIGKILL) // fails only if it has ended
			_ = serving.Wait()
			continue
		}
		judge(t, "client", calling.Output(), p.Passed...)
		if err != nil || t.Failed() {
			t.Fatalf("the client failed, and ended with: %v", err)
		}
		if err := serving.Wait(); err != nil {
			t.Errorf("the server: %v", err)
		}
		judge(t, "server", serving.Output(), p.Passed...)
		return
	}
}

func (p Program) serve(t *testing.T, server End) Process {
	t.Helper()
	const addressPort = 15828
	serving := server.Start(t, slices.Concat(strings.Fields(p.Command), []string{"-P", server.IA, "-s"})...)
	if p.Ready == "" {
		server.run(t, "sh", "-c", fmt.Sprintf("until grep -qs ':%04X [0-9A-F:]* 0A ' /proc/net/tcp /proc/net/tcp6; do sleep 0.1; done", addressPort))
	} else if err := serving.AwaitOutput(p.Ready); err != nil {
		t.Fatal(err)
	}
	return serving
}
