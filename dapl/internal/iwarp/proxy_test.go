package iwarp

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A relay carries one direction of a connection. Both close when it returns.
type relay func(dst io.Writer, src io.Reader)

func passThrough(dst io.Writer, src io.Reader) { _, _ = io.Copy(dst, src) }

// proxy is an argument for join.
func proxy(t *testing.T, toServer, toClient relay) func(uint64) uint64 {
	return func(serverPort uint64) uint64 {
		l, port := listenRaw(t)
		go func() {
			client, err := l.AcceptTCP()
			if err != nil {
				return
			}
			defer client.Close()
			server := must(net.DialTCP("tcp", nil, localPort(serverPort)))
			defer server.Close()
			done := make(chan struct{}, 2)
			go func() { toServer(server, client); done <- struct{}{} }()
			go func() { toClient(client, server); done <- struct{}{} }()
			<-done
		}()
		return port
	}
}

// splitting forwards pieces of every size, and stalls after some.
func splitting(seed uint64) relay {
	return func(dst io.Writer, src io.Reader) {
		random, b := rand.New(rand.NewPCG(seed, 0)), make([]byte, 1<<13)
		for {
			n, err := src.Read(b[:1+random.IntN(1<<random.IntN(14))])
			if _, writeErr := dst.Write(b[:n]); err != nil || writeErr != nil {
				return
			}
			if random.IntN(8) == 0 {
				time.Sleep(200 * time.Microsecond)
			}
		}
	}
}

func cutting(at int64) relay {
	return func(dst io.Writer, src io.Reader) { _, _ = io.CopyN(dst, src, at) }
}

func corrupting(at int64) relay {
	return func(dst io.Writer, src io.Reader) {
		var b [1]byte
		_, _ = io.CopyN(dst, src, at)
		if _, err := io.ReadFull(src, b[:]); err == nil {
			_, _ = dst.Write([]byte{b[0] ^ 0x10})
			passThrough(dst, src)
		}
	}
}

func TestSplitAndStalledStreamsCarryEveryByte(t *testing.T) {
	withAndWithoutCRC(t, func(t *testing.T, crc bool) {
		client, server := newEndpoint(t, crc), newEndpoint(t, crc)
		connectPair(client, server, proxy(t, splitting(1), splitting(2)))
		transferAndCheck(t, client, server, boundarySizes...)
	})
}

func TestDamagedStreamsEndInErrorsAndNoWrongByte(t *testing.T) {
	const afterHandshake = 200 // and after every empty write that could come before the data
	random := rand.New(rand.NewPCG(3, 0))
	for i := range 60 {
		size := []int{50, 5000, 90_000}[i%3]
		at := afterHandshake + random.Int64N(int64(8*size))
		name, damage, crc := "cut", cutting(at), i%2 == 0
		if i >= 24 {
			name, damage, crc = "corrupt", corrupting(at), true
		}
		t.Run(fmt.Sprintf("%s-at-%d", name, at), func(t *testing.T) {
			client, server := newEndpoint(t, crc), newEndpoint(t, crc)
			connectPair(client, server, proxy(t, damage, passThrough))
			streamUntilFailure(t, client, server, size)
		})
	}
}

// streamUntilFailure sends more than a damaged length field could swallow.
func streamUntilFailure(t *testing.T, client, server *endpoint, size int) {
	const rounds = 8
	data, filler := client.randomBuffer(size), 1<<17
	var recvBuffers, targets []*buffer
	for id := range uint64(rounds) {
		recvBuffers, targets = append(recvBuffers, server.zeroBuffer(size)), append(targets, server.zeroBuffer(size))
		server.recv(id, recvBuffers[id].all())
		client.write(id, targets[id].all(), data.all())
		client.send(id, data.all())
	}
	client.write(rounds, server.zeroBuffer(filler).all(), client.zeroBuffer(filler).all())
	for _, e := range []*endpoint{client, server} {
		if event := await(t, e.events, "final event"); event.Kind != transport.Broken && event.Kind != transport.Disconnected {
			t.Fatalf("got event %+v", event)
		}
	}
	for c, ok := server.poll(); ok; c, ok = server.poll() {
		if c.ID == rounds-1 || !bytes.Equal(recvBuffers[c.ID].bytes, data.bytes) || !bytes.Equal(targets[c.ID].bytes, data.bytes) {
			t.Errorf("round %d completed past the damage", c.ID)
		}
	}
	for _, b := range append(recvBuffers, targets...) {
		if !bytes.HasPrefix(data.bytes, bytes.TrimRight(b.bytes, "\x00")) {
			t.Error("a wrong byte was placed")
		}
	}
}
