package dapltest

import (
	"io"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"
)

// A relay carries one direction of a connection.
type relay func(to io.Writer, from io.Reader)

func passThrough(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }

// altering changes the 16 bytes at offset.
func altering(offset int64, alter func([]byte)) relay {
	return func(to io.Writer, from io.Reader) {
		_, _ = io.CopyN(to, from, offset)
		piece := make([]byte, 16)
		n, _ := io.ReadFull(from, piece)
		alter(piece)
		_, _ = to.Write(piece[:n])
		passThrough(to, from)
	}
}

// stalling drops all after offset.
func stalling(offset int64) relay {
	return func(to io.Writer, from io.Reader) {
		_, _ = io.CopyN(to, from, offset)
		passThrough(io.Discard, from)
	}
}

// cutting ends the connection at offset.
func cutting(offset int64) relay {
	return func(to io.Writer, from io.Reader) { _, _ = io.CopyN(to, from, offset) }
}

// throttling carries no more than the given bytes in a second, from any idle moment on.
func throttling(bytesPerSecond int) relay {
	return func(to io.Writer, from io.Reader) {
		piece := make([]byte, 4096)
		for n, err := from.Read(piece); err == nil; n, err = from.Read(piece) {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(bytesPerSecond))
			_, _ = to.Write(piece[:n])
		}
	}
}

// droppingAbove stalls at the first burst of more than size bytes.
func droppingAbove(size int) relay {
	return func(to io.Writer, from io.Reader) {
		piece := make([]byte, size+1)
		for n, err := from.Read(piece); err == nil && n <= size; n, err = from.Read(piece) {
			_, _ = to.Write(piece[:n])
		}
		passThrough(io.Discard, from)
	}
}

// behindProxy returns an address that leads to the server, with the given relays on the connection
// of the server's first test.
func (s *testServer) behindProxy(t *testing.T, toServer, toClient relay) netip.Addr {
	t.Helper()
	addr := loopbackAddr()
	forward(t, addr, s.addr.Addr(), testPort, passThrough, passThrough)
	forward(t, addr, s.addr.Addr(), testPort+1, toServer, toClient)
	return addr
}

// forward carries one connection.
func forward(t *testing.T, from, to netip.Addr, port uint16, toServer, toClient relay) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, port)))
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		group.Wait()
	})
	group.Go(func() {
		client, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		defer client.Close()
		server, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.AddrPortFrom(to, port)))
		if err != nil {
			return
		}
		defer server.Close()
		var directions sync.WaitGroup
		directions.Go(func() { toServer(server, client); _ = server.CloseWrite() })
		directions.Go(func() { toClient(client, server); _ = client.CloseWrite() })
		directions.Wait()
	})
}
