//go:build cgo

package model

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
)

func limitLockedMemory(t *testing.T, bytes uint64) {
	t.Helper()
	var before unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_MEMLOCK, &before))
	must(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: bytes, Max: max(before.Max, bytes)}))
	t.Cleanup(func() { must(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &before)) })
}

// A runner may be the client and the server of eight rails at once.
func TestQuickFitsLockedMemoryOnEightRails(t *testing.T) {
	const ports = 8
	ibmodel.Use(t, slices.Repeat([]ibmodel.Port{{LimitsLockedMemory: true}}, ports)...)
	var clients [ports]*dapl.IA
	var servers [ports]uint16
	for i := range ports {
		clients[i], servers[i] = open(t, i, ""), serve(t, open(t, i, ""), dapltest.ServerConfig{})
	}
	onEveryRail := func(test args.Test) error {
		var errs [ports]error
		var running sync.WaitGroup
		for i := range ports {
			cmd := command(t, servers[i], test.Args)
			running.Go(func() { errs[i] = run(t.Context(), clients[i], cmd) })
		}
		running.Wait()
		return errors.Join(errs[:]...)
	}
	quick, err := args.Suite("quick")
	must(t, err)
	limitLockedMemory(t, 8<<20)
	for _, test := range quick {
		must(t, onEveryRail(test))
	}

	limitLockedMemory(t, 1<<20)
	bandwidth := quick[slices.IndexFunc(quick, func(test args.Test) bool { return test.Name == "bandwidth" })]
	if err := onEveryRail(bandwidth); err == nil || dapltest.CauseOf(err).Class() != cause.Setup {
		t.Errorf("under a limit of 1 MiB, got %v", err)
	}
}
