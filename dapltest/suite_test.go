package dapltest

import (
	"context"
	"sync"
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func suiteCommands(t *testing.T, name string) map[string]args.Command {
	t.Helper()
	tests, err := args.Suite(name)
	if err != nil {
		t.Fatal(err)
	}
	commands := map[string]args.Command{}
	for _, test := range tests {
		if commands[test.Name], err = args.ParseTest(test.Args); err != nil {
			t.Fatal(err)
		}
	}
	return commands
}

func TestSuitesFitAnAdapterWithOneSegment(t *testing.T) {
	attrs := dapl.Attributes{Device: "erdma_0", MaxSegments: 1, MaxMessageSize: 1 << 20}
	for _, suite := range args.SuiteNames() {
		for name, cmd := range suiteCommands(t, suite) {
			if err := checkFits(cmd, attrs); err != nil {
				t.Errorf("%s %s: %v", suite, name, err)
			}
		}
	}
	err := failed(cause.StageOpen, checkFits(commandFor(t, loopbackAddr(), "-T P RW 4096 2"), attrs))
	wantFailure(t, err, cause.StageOpen, cause.Unsupported, "erdma_0 takes at most 1 segments")
}

func TestQueuesFitTheAdapter(t *testing.T) {
	cmd := suiteCommands(t, "quick")["bandwidth"]
	for _, c := range []struct {
		attrs          dapl.Attributes
		depth, entries int
	}{
		{dapl.Attributes{Transport: "ib", MaxRequests: 8191, MaxEVDLength: 1 << 20}, 200, 200},
		{dapl.Attributes{Transport: "roce", MaxRequests: 63, MaxEVDLength: 1 << 20}, 63, 63},
		{dapl.Attributes{Transport: "roce", MaxRequests: 8191, MaxEVDLength: 256}, 29, 29},
		{dapl.Attributes{Transport: "iwarp", MaxRequests: 63, MaxEVDLength: 1 << 20}, 31, 62},
	} {
		if depth, entries := queueLength(cmd, c.attrs); depth != c.depth || entries != c.entries {
			t.Errorf("%+v: got %d in %d places, want %d in %d", c.attrs, depth, entries, c.depth, c.entries)
		}
	}
}

func TestConnectionsRunOnEightRailsOfOneAddress(t *testing.T) {
	addr, cmd := loopbackAddr(), suiteCommands(t, "connections")["endpoints-512"]
	open := func() *dapl.IA {
		ia, err := openSoftAt(addr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { ia.Close() })
		return ia
	}
	var ends sync.WaitGroup
	defer ends.Wait()
	for range 8 {
		serving, stop := context.WithCancel(t.Context())
		server, err := Listen(open(), ServerConfig{Timeout: longTimeout, OnSession: func(s Session) {
			if stop(); s.Err != nil {
				t.Error(s.Err)
			}
		}})
		if err != nil {
			t.Fatal(err)
		}
		cmd, ia := cmd, open()
		cmd.Server, cmd.Port, cmd.Timeout = addr.String(), int(server.Addr().Port()), longTimeout
		ends.Go(func() { _ = server.Serve(serving) })
		ends.Go(func() {
			if _, err := Run(t.Context(), ia, cmd, Observer{}); err != nil {
				t.Error(err)
				stop()
			}
		})
	}
}
