//go:build rdma

package provider_test

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
)

func TestStockEntriesUseTheirConnectionManager(t *testing.T) {
	for ours, entry := range map[string]datconf.Entry{
		"rxe0 1":           datconf.NewEntry("stock", datconf.CMA, "eth1 0"),
		"eth1 0 cm=socket": datconf.NewEntry("stock", datconf.SCM, "rxe0 1"),
	} {
		ia, err := provider.OpenEntry(entry)
		must(t, err)
		connectedPair(t, ia, open(t, ours))
		must(t, ia.Close())
	}
}

func TestAddressNamesItsPort(t *testing.T) {
	for _, device := range []string{"rxe0", "siw0"} {
		addr := open(t, device+" 1").Attributes().Addr
		if got := open(t, addr.String()+" 0").Attributes().Device; got != device {
			t.Errorf("%v opened %s, want %s", addr, got, device)
		}
	}
}

func TestPathOptionsConnect(t *testing.T) {
	for _, params := range []string{
		"rxe0 1 cm=socket gid=0", "rxe0 1 cm=socket gid=1", "rxe0 1 cm=socket pkey=0xffff", "rxe0 1 cm=socket pkey=0x7fff",
		"rxe0 1 cm=socket tos=106 sl=3", "rxe0 1 tos=106 sl=3", "siw0 1 tos=106",
	} {
		t.Run(params, func(t *testing.T) { connectedPair(t, open(t, params), open(t, params)) })
	}
}

func TestPathOptionsThatCannotApplyAreRefused(t *testing.T) {
	_, err := provider.OpenEntry(entry("rxe0 1 cm=socket gid=9"))
	wantOpenError(t, err, dapl.InvalidAddress, "gid=9", "1 is 10.")
	_, err = provider.OpenEntry(entry("rxe0 1 cm=socket pkey=0x8001"))
	wantOpenError(t, err, dapl.InvalidParameter, "0x8001", "0xffff")
	_, err = provider.OpenEntry(entry("siw0 1 cm=socket"))
	wantOpenError(t, err, dapl.InvalidParameter, "iWARP")
}

func TestGIDsOfTwoFamiliesHaveNoPath(t *testing.T) {
	client, server := newEndpoint(t, open(t, "rxe0 1 cm=socket gid=0")), newEndpoint(t, open(t, "rxe0 1 cm=socket gid=1"))
	startConnecting(client, server, server.listen())
	for _, err := range []error{server.want(server.events, dapl.AcceptFailed).Err, client.want(client.events, dapl.Unreachable).Err} {
		if !errors.Is(err, dapl.ErrNoAddress) || !strings.Contains(err.Error(), "fe80:") {
			t.Errorf("got %q, want a missing address that names the link-local GID", err)
		}
	}
}

func TestEitherSIWEndMaySendFirst(t *testing.T) {
	client, server := newEndpoint(t, open(t, "siw0 1")), newEndpoint(t, open(t, "siw0 1"))
	psp := server.listen()
	for round := range 100 {
		connectAndSend(client, server, []*endpoint{client, server}[round%2], psp)
		must(t, client.Abort())
		for _, e := range []*endpoint{client, server} {
			e.want(e.events, dapl.Disconnected)
			must(t, e.Reset())
		}
	}
}

func TestSocketListenerDropsInvalidRequests(t *testing.T) {
	client, server := newEndpoint(t, open(t, "rxe0 1 cm=socket")), newEndpoint(t, open(t, "rxe0 1 cm=socket"))
	psp := server.listen()
	port := netip.AddrPortFrom(server.ia.Attributes().Addr, uint16(psp.Qualifier()+1000))

	var invalid []net.Conn
	for _, text := range []string{"", "\x00\x09\x00\x01", "GET / HTTP/1.1\r\n\r\n", "\x00\x09" + strings.Repeat("\xff", 4096)} {
		conn, err := net.Dial("tcp", port.String())
		must(t, err)
		defer conn.Close()
		must(t, conn.SetDeadline(time.Now().Add(testTimeout)))
		_, err = io.WriteString(conn, text)
		must(t, err)
		invalid = append(invalid, conn)
	}
	connectAndSend(client, server, client, psp)
	for i, conn := range invalid {
		if n, err := conn.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("connection %d read %d bytes (%v), want it closed", i, n, err)
		}
	}
	if n := server.events.Len(); n > 0 {
		t.Errorf("invalid requests caused %d events", n)
	}
}

func TestSocketDialerRefusesAnotherProtocol(t *testing.T) {
	client := newEndpoint(t, open(t, "rxe0 1 cm=socket"))
	addr := client.ia.Attributes().Addr
	other, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(addr, 0)))
	must(t, err)
	defer other.Close()

	must(t, client.StartConnect(addr, dapl.Qualifier(other.Addr().(*net.TCPAddr).Port-1000), nil, testTimeout))
	conn, err := other.Accept()
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "220 ready\r\n")
	must(t, err)
	if err := client.want(client.events, dapl.NonPeerRejected).Err; !strings.Contains(err.Error(), "does not speak cm=socket") {
		t.Errorf("the error %q does not name the cause", err)
	}
}
