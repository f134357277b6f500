package dapltest

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const shortTest = "-T T -i 2 -V client SR server SR"

// dialAsStock opens a control connection as a stock client does, and sends the messages on it.
func (s *testServer) dialAsStock(t *testing.T, messages ...[]byte) *controlConn {
	t.Helper()
	return s.dialControl(t, "", messages...)
}

func (s *testServer) dialControl(t *testing.T, privateData string, messages ...[]byte) *controlConn {
	t.Helper()
	c, err := newControl(openSoft(t), 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	if err := dial(t.Context(), c.ep, s.addr.Addr(), testPort, []byte(privateData)); err != nil {
		t.Fatal(err)
	}
	if len(messages) > 0 {
		if err := c.send(t.Context(), messages...); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// request encodes a command that need not be valid.
func request(t *testing.T, text string, change func(*args.Command)) [][]byte {
	t.Helper()
	cmd := commandFor(t, loopbackAddr(), text)
	change(&cmd)
	info, command := wire.EncodeStockRequest(cmd)
	return [][]byte{info, command}
}

func TestServerSurvivesInvalidRequests(t *testing.T) {
	noise := bytes.Repeat([]byte{0xa5}, wire.ControlSize)
	tests := []struct {
		messages [][]byte
		reason   cause.Cause
		words    string
	}{
		{[][]byte{[]byte("hello")}, cause.Protocol, "not a dapltest"},
		{[][]byte{noise, noise}, cause.Protocol, "version"},
		{[][]byte{request(t, shortTest, func(*args.Command) {})[0], noise}, cause.Protocol, "operations"},
		{request(t, shortTest, func(c *args.Command) { c.Threads, c.Endpoints = 1<<32-1, 1<<32-1 }), cause.Unsupported, "give 1 to 256"},
		{request(t, shortTest, func(c *args.Command) { c.Endpoints = 0 }), cause.Unsupported, "-w"},
		{request(t, "-T P RW", func(c *args.Command) { c.Ops[0].Size = 1<<32 - 1 }), cause.Unsupported, "size"},
		{request(t, "-T P RW", func(c *args.Command) { c.Ops[0].Kind = args.SendRecv }), cause.Unsupported, "RR or RW"},
	}
	server := startServer(t, longTimeout)
	for _, test := range tests {
		c := server.dialAsStock(t, test.messages...)
		_, _ = c.receive(t.Context()) // a refusal, or the end of the connection
		c.Close()
		wantFailure(t, (<-server.sessions).Err, cause.StageExchange, test.reason, test.words)
	}
	c := server.dialControl(t, wire.Magic, noise)
	_, _ = c.receive(t.Context())
	c.Close()
	wantFailure(t, (<-server.sessions).Err, cause.StageExchange, cause.Unsupported, "the client's command")
	server.pass(t, shortTest)
}

func TestServerSurvivesStalledClients(t *testing.T) {
	t.Parallel()
	server := startServer(t, shortTimeout)
	server.dialAsStock(t)
	wantFailure(t, (<-server.sessions).Err, cause.StageExchange, cause.Timeout, "wait for the command")
	server.dialAsStock(t, request(t, shortTest+" -r", func(*args.Command) {})...)
	wantFailure(t, (<-server.sessions).Err, cause.StageConnect, cause.Timeout, "wait for the client")
	server.pass(t, shortTest)
}

func TestFieldFailureHandshakeDiesAfterAccept(t *testing.T) {
	server := startServer(t, longTimeout)
	server.dialAsStock(t).Close()
	wantFailure(t, (<-server.sessions).Err, cause.StageExchange, cause.PeerLost)

	c := server.dialControl(t, wire.Magic, wire.Request{Command: commandFor(t, loopbackAddr(), shortTest)}.Encode())
	if _, err := c.receive(t.Context()); err != nil {
		t.Fatal(err)
	}
	c.Close()
	wantFailure(t, (<-server.sessions).Err, cause.StageConnect, cause.PeerLost)
	server.pass(t, shortTest)
}

func TestServerRefusesMoreThanItsLimitsAndSaysSo(t *testing.T) {
	server := startServer(t, longTimeout)
	limit := server.budget.limit
	for words, others := range map[string]usage{
		"1024 threads":     {threads: limit.threads},
		"4096 endpoints":   {connections: limit.connections},
		"bytes of buffers": {memory: limit.memory - 1000},
	} {
		if err := server.budget.reserve(others); err != nil {
			t.Fatal(err)
		}
		_, err := Run(t.Context(), openSoft(t), commandFor(t, server.addr.Addr(), shortTest), Observer{})
		wantFailure(t, err, cause.StageOpen, cause.Resources, "the server reports", words)
		<-server.sessions
		server.budget.release(others)
	}
	server.pass(t, shortTest)
}

func TestServerRejectsOneClientTooMany(t *testing.T) {
	server := startServer(t, longTimeout)
	first := server.dialAsStock(t)
	for range MaxClients - 1 {
		server.dialAsStock(t)
	}
	_, err := Run(t.Context(), openSoft(t), commandFor(t, server.addr.Addr(), shortTest), Observer{})
	wantFailure(t, err, cause.StageConnect, cause.Rejected)
	wantFailure(t, (<-server.sessions).Err, cause.StageConnect, cause.Resources, "64 clients")
	first.Close()
	<-server.sessions
	server.pass(t, shortTest)
}

func TestServerRunsClientsAtOnceAndAvoidsBusyPorts(t *testing.T) {
	server := startServer(t, longTimeout)
	busy, err := net.Listen("tcp", netip.AddrPortFrom(server.addr.Addr(), testPort+2).String())
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	ia := openSoft(t)
	var clients sync.WaitGroup
	for _, text := range []string{shortTest + " -w 3", shortTest + " -r -t 3", "-T P -i 9 RW", "-T P -i 9 RR"} {
		cmd := commandFor(t, server.addr.Addr(), text)
		clients.Go(func() {
			if _, err := Run(t.Context(), ia, cmd, Observer{}); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
}

func TestQuitEndsTheServer(t *testing.T) {
	server := startServer(t, longTimeout)
	server.pass(t, "-T Q")
	<-server.ended
}

func TestListenOnABusyPortNamesTheRemedy(t *testing.T) {
	_, err := Listen(startServer(t, longTimeout).ia, ServerConfig{Port: testPort})
	wantFailure(t, err, cause.StageOpen, cause.PortInUse, "-n")
}

func TestOpenFailureTellsSetUpFaultsApart(t *testing.T) {
	for want, err := range map[cause.Cause]error{
		cause.LinkDown: errors.Join(dapl.ErrNoAddress, syscall.ENETDOWN), cause.Memlock: dapl.ErrLockedMemory, cause.NoAddress: dapl.ErrNoAddress,
		cause.DriverMismatch: dapl.ErrNoDriver, cause.NoAdapter: syscall.ENODEV,
		cause.Resources: errors.Join(dapl.ErrNoAddress, syscall.EMFILE), cause.Internal: syscall.ETIMEDOUT,
	} {
		if f := OpenFailure(&dapl.Error{Code: dapl.InternalError, Err: err}); f.Cause != want || !strings.HasPrefix(f.Error(), "open failed") {
			t.Errorf("got %v, want %s", f, want)
		}
	}
}

// With -r, as with a stock client, each endpoint needs a port, and the server has fewer than that.
func TestServerGivesAllItsEndpoints(t *testing.T) {
	for _, text := range []string{"-T T -i 1 -t 2 -w 512 client SR 1 server SR 1", "-T T -i 1 -r -t 2 -w 512 client SR 1 server SR 1"} {
		server := startServer(t, longTimeout)
		var clients sync.WaitGroup
		for range MaxConnections / 1024 {
			ia, cmd := openSoft(t), commandFor(t, server.addr.Addr(), text)
			clients.Go(func() {
				if _, err := Run(t.Context(), ia, cmd, Observer{}); err != nil {
					t.Error(err)
				}
			})
		}
		clients.Wait()
	}
}

func TestServerFreesAClientsBuffers(t *testing.T) {
	const buffer = 128 << 20
	resident := func() (bytes int) {
		text, err := os.ReadFile("/proc/self/statm")
		if _, scanErr := fmt.Sscan(string(text), new(int), &bytes); err != nil || scanErr != nil {
			t.Fatal(err, scanErr)
		}
		return bytes * os.Getpagesize()
	}
	server, before := startServer(t, longTimeout), resident()
	server.pass(t, fmt.Sprint("-T P -i 1 RW ", buffer))
	if kept := resident() - before; kept > buffer/2 {
		t.Errorf("after a test of %d MiB, the two ends keep %d", buffer>>20, kept>>20)
	}
}
