package dapltest

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"testing"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const (
	endlessTransaction = "-T T -i 4000000000 client SR server SR"
	endlessPerformance = "-T P -i 4000000000 RR"
)

func TestSilentPathTimesOut(t *testing.T) {
	t.Parallel()
	for _, text := range []string{endlessTransaction + " -P", endlessPerformance} {
		server := startServer(t, longTimeout)
		addr := server.behindProxy(t, passThrough, stalling(100000))
		_, err := Run(t.Context(), openSoft(t), commandFor(t, addr, text+shortTimeoutFlag), Observer{})
		wantFailure(t, err, cause.StageTransfer, cause.Timeout, "nothing moved for 4s", addr.String())
		wantFailure(t, (<-server.sessions).Err, cause.StageTransfer, cause.Timeout, "the client reports")
	}
}

func TestCutConnectionFailsBothEnds(t *testing.T) {
	server := startServer(t, longTimeout)
	_, err := Run(t.Context(), openSoft(t), commandFor(t, server.behindProxy(t, cutting(100000), passThrough), endlessTransaction), Observer{})
	wantFailure(t, err, cause.StageTransfer, cause.PeerLost, "iteration")
	wantFailure(t, (<-server.sessions).Err, cause.StageTransfer, cause.PeerLost)
}

// runUntilUnderWay calls act once data has moved for the given number of progress reports.
func runUntilUnderWay(ctx context.Context, t *testing.T, cmd args.Command, reports int, act func()) error {
	t.Helper()
	act = sync.OnceFunc(act)
	_, err := Run(ctx, openSoft(t), cmd, Observer{Progress: func(done float64) {
		if done > 0 {
			if reports--; reports <= 0 {
				act()
			}
		}
	}})
	return err
}

// The server sees none of a performance test's transfers, so only the client's reports keep it waiting.
func TestHeartbeatsKeepALongRunAlive(t *testing.T) {
	t.Parallel()
	server := startServer(t, shortTimeout)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := runUntilUnderWay(ctx, t, commandFor(t, server.addr.Addr(), endlessPerformance+shortTimeoutFlag), 24, cancel)
	wantFailure(t, err, cause.StageTransfer, cause.Canceled)
	wantFailure(t, (<-server.sessions).Err, cause.StageTransfer, cause.Canceled, "the client was stopped")
}

func TestStoppedServerTellsItsClient(t *testing.T) {
	server := startServer(t, longTimeout)
	err := runUntilUnderWay(t.Context(), t, commandFor(t, server.addr.Addr(), endlessTransaction), 1, server.stop)
	wantFailure(t, err, cause.StageTransfer, cause.Canceled, "the server was stopped")
	<-server.ended
}

func TestNoServer(t *testing.T) {
	ia, addr := openSoft(t), loopbackAddr()
	_, err := Run(t.Context(), ia, commandFor(t, addr, "-T Q"), Observer{})
	wantFailure(t, err, cause.StageConnect, cause.Refused, ia.Attributes().Addr.String(), addr.String(), "start the server")
}

// The address is refused before anything is sent.
func TestFieldFailureGarbageAddress(t *testing.T) {
	ia := openSoft(t)
	_, err := Run(t.Context(), ia, commandFor(t, netip.MustParseAddr("240.255.255.255"), "-T P RW"), Observer{})
	wantFailure(t, err, cause.StageResolve, cause.NoAddress, ia.Attributes().Addr.String(), "240.255.255.255", "soft")
}

func TestFieldFailureManyEndpointsHangInSetUp(t *testing.T) {
	t.Parallel()
	server := startServer(t, longTimeout)
	addr := server.behindProxy(t, passThrough, stalling(0))
	_, err := Run(t.Context(), openSoft(t), commandFor(t, addr, "-T T -w 64 client SR server SR"+shortTimeoutFlag), Observer{})
	wantFailure(t, err, cause.StageConnect, cause.Timeout, fmt.Sprint("port ", testPort+1))
	<-server.sessions
	server.pass(t, "-T T -i 2 -t 16 -w 16 client SR 64 server SR 64")
}

func TestPathThatDropsLargePacketsPassesOnlySmallMessages(t *testing.T) {
	t.Parallel()
	commands := suiteCommands(t, "quick")
	commands["sends"] = commandFor(t, loopbackAddr(), "-T T -i 3 client SR 256 server SR 256")
	for _, name := range []string{"latency", "sends", "validate"} {
		server, addr, small := startServer(t, longTimeout), loopbackAddr(), droppingAbove(1000)
		forward(t, addr, server.addr.Addr(), testPort, small, small)
		forward(t, addr, server.addr.Addr(), testPort+1, small, small)
		cmd := commands[name]
		cmd.Server, cmd.Port, cmd.Timeout = addr.String(), testPort, longTimeout
		if !cmd.SmallMessages() {
			cmd.Timeout = shortTimeout
		}
		_, err := Run(t.Context(), openSoft(t), cmd, Observer{})
		if !cmd.SmallMessages() {
			wantFailure(t, err, cause.StageTransfer, cause.Timeout)
		} else if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		<-server.sessions
	}
}
