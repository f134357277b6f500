package iwarp

import (
	"io"
	"runtime"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func TestMessagesAllocateNothing(t *testing.T) {
	withAndWithoutCRC(t, func(t *testing.T, crc bool) {
		client, server := newPair(t, crc)
		for _, size := range []int{64, 1 << 16, 1 << 20} {
			local, remote := []transport.Segment{client.zeroBuffer(size).all()}, []transport.Segment{server.zeroBuffer(size).all()}
			recv := newWork(1, transport.OpRecv, transport.Segment{}, remote)
			var requests [][]transport.Request
			for _, op := range []transport.Op{transport.OpWrite, transport.OpRead, transport.OpSend} {
				requests = append(requests, newWork(2, op, remote[0], local))
			}
			allocations := testing.AllocsPerRun(100, func() {
				must(server.qp.PostRecv(recv, remote))
				for _, request := range requests {
					must(client.qp.Post(request, local))
					client.sleep()
				}
				server.sleep()
			})
			if allocations > 0 {
				t.Errorf("three messages of %d bytes made %v allocations", size, allocations)
			}
		}
	})
}

// sleep is next without the timer, which allocates.
func (e *endpoint) sleep() {
	var out [1]transport.Completion
	cq := e.cq.(*completionQueue)
	for {
		_ = cq.Arm()
		if must(cq.Poll(out[:])) == 1 {
			break
		}
		_ = cq.Wait()
	}
	if out[0].Status != transport.Success {
		e.t.Fatalf("got status %d", out[0].Status)
	}
}

func TestIdleConnectionsAreSmall(t *testing.T) {
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	const pairs = 100
	client, server := newPair(t, true)
	from, to := client.zeroBuffer(1<<16).all(), server.zeroBuffer(1<<16).all()
	port, requests := server.listen()
	before := inUse()
	for range pairs {
		c, s := client.sibling(nil), server.sibling(nil)
		c.connect(port, nil)
		s.accept(requests)
		c.expectEvent(transport.Established)
		s.recv(1, to)
		c.send(2, from)
		s.expect(1, transport.Success)
	}
	each := (inUse() - before) / (2 * pairs)
	t.Logf("%d bytes for each connection, with its queues", each)
	if each > 64<<10 {
		t.Errorf("an idle connection takes %d bytes", each)
	}
}

func BenchmarkStream64KiB(b *testing.B) {
	const size, depth = 1 << 16, 16
	b.Run("tcp", func(b *testing.B) {
		l, port := listenRaw(b)
		sender, receiver, data := dialRaw(b, port), newRawPeer(b, must(l.AcceptTCP())), make([]byte, size)
		go func() {
			for buf, err := make([]byte, size), error(nil); err == nil; {
				_, err = io.ReadFull(receiver, buf)
			}
		}()
		b.SetBytes(size)
		for b.Loop() {
			must(sender.Write(data))
		}
	})
	for _, c := range []struct {
		name string
		op   transport.Op
		crc  bool
	}{{"write", transport.OpWrite, false}, {"write-crc", transport.OpWrite, true}, {"read", transport.OpRead, false}, {"read-crc", transport.OpRead, true}} {
		b.Run(c.name, func(b *testing.B) {
			client, server := newPair(b, c.crc)
			local := []transport.Segment{client.randomBuffer(size).all()}
			request := newWork(1, c.op, server.randomBuffer(size).all(), local)
			for range depth {
				must(client.qp.Post(request, local))
			}
			b.SetBytes(size)
			for b.Loop() {
				client.sleep()
				must(client.qp.Post(request, local))
			}
		})
	}
}

// One goroutine drives both ends, so this is the cost of a message, not a latency.
func BenchmarkMessage64B(b *testing.B) {
	const size = 64
	b.Run("tcp", func(b *testing.B) {
		l, port := listenRaw(b)
		sender, receiver, data := dialRaw(b, port), newRawPeer(b, must(l.AcceptTCP())), make([]byte, size)
		for b.Loop() {
			must(sender.Write(data))
			must(io.ReadFull(receiver, data))
		}
	})
	b.Run("send", func(b *testing.B) {
		client, server := newPair(b, false)
		from, to := []transport.Segment{client.zeroBuffer(size).all()}, []transport.Segment{server.zeroBuffer(size).all()}
		send, recv := newWork(1, transport.OpSend, transport.Segment{}, from), newWork(2, transport.OpRecv, transport.Segment{}, to)
		for b.Loop() {
			must(server.qp.PostRecv(recv, to))
			must(client.qp.Post(send, from))
			server.sleep()
			client.sleep()
		}
	})
}
