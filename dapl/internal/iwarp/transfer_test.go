package iwarp

import (
	"bytes"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

var boundarySizes = []int{3, 4, 5, 6, copyBelow, largeFrame - 1, largeFrame + 1, readSize, wire.MaxPayload, wire.MaxPayload + 1, 1 << 16, 300_001}

// threeSegments scatters a buffer unevenly.
func threeSegments(b *buffer) []transport.Segment {
	n := len(b.bytes)
	return []transport.Segment{b.part(0, 1), b.part(1, n/2+1), b.part(n/2+1, n)}
}

// transferAndCheck sends, writes and reads back each size, and checks every byte.
func transferAndCheck(t *testing.T, from, to *endpoint, sizes ...int) {
	t.Helper()
	for _, size := range sizes {
		data, received, written, read := from.randomBuffer(size), to.zeroBuffer(size), to.zeroBuffer(size), from.zeroBuffer(size)
		to.recv(1, threeSegments(received)...)
		from.write(2, written.all(), threeSegments(data)...)
		from.read(3, written.all(), threeSegments(read)...)
		from.send(4, data.all())
		for id := range uint64(3) {
			from.expect(2+id, transport.Success)
		}
		if c := to.expect(1, transport.Success); int(c.Length) != size || c.Op != transport.OpRecv {
			t.Fatalf("receive of %d bytes completed as %+v", size, c)
		}
		for name, b := range map[string]*buffer{"send": received, "write": written, "read": read} {
			if !bytes.Equal(b.bytes, data.bytes) {
				t.Fatalf("%s of %d bytes changed them", name, size)
			}
		}
	}
}

func TestEveryOperationCarriesItsBytes(t *testing.T) {
	withAndWithoutCRC(t, func(t *testing.T, crc bool) {
		client, server := newPair(t, crc)
		transferAndCheck(t, server, client, boundarySizes...)
		transferAndCheck(t, client, server, append(boundarySizes, 24<<20)...)
		client.qp.Disconnect()
		client.expectEvent(transport.Disconnected)
		server.expectEvent(transport.Disconnected)
	})
}

func TestBothEndsReadAndWriteAtOnce(t *testing.T) {
	withAndWithoutCRC(t, func(t *testing.T, crc bool) {
		const size, rounds = 1 << 20, 12
		client, server := newPair(t, crc)
		var copies []*buffer
		for e, peer := range map[*endpoint]*endpoint{client: server, server: client} {
			local, remote := e.randomBuffer(size), peer.randomBuffer(size)
			for id := range uint64(rounds) {
				read, written := e.zeroBuffer(size), peer.zeroBuffer(size)
				e.write(2*id, written.all(), local.all())
				e.read(2*id+1, remote.all(), read.all())
				copies = append(copies, read, written)
			}
		}
		for id := range uint64(2 * rounds) {
			client.expect(id, transport.Success)
			server.expect(id, transport.Success)
		}
		want := randomBytes(size)
		for i, b := range copies {
			if !bytes.Equal(b.bytes, want) {
				t.Fatalf("copy %d differs", i)
			}
		}
	})
}

func TestLastByteIsNotPlacedEarly(t *testing.T) {
	server := newEndpoint(t, false)
	p, target := connectRaw(server), server.zeroBuffer(40_000)
	frame := p.frame(writeTo(target.all()), bytes.Repeat([]byte{1}, 40_000))
	must(p.Write(frame[:100]))
	server.awaitReceiver("the start of the write", func(r *receiver) bool { return r.frame.open })
	r := &server.qp.(*queuePair).conn.Load().rx
	r.mu.Lock()
	must(p.Write(frame[100:]))
	for len(r.unread) == 0 {
		r.fill()
	}
	if target.bytes[39_998] != 1 || target.bytes[39_999] != 0 {
		t.Errorf("the kernel left the end as %v, want all but the last byte placed", target.bytes[39_998:])
	}
	r.consume()
	if target.bytes[39_999] != 1 {
		t.Error("the last byte never came")
	}
	r.mu.Unlock()
}

func TestSharedReceiveIsFlushedWithItsConnection(t *testing.T) {
	owner := newEndpoint(t, false)
	srq := must(owner.pd.NewSRQ(1, 1))
	first, second := owner.sibling(srq), owner.sibling(srq)
	recvBuffer := owner.zeroBuffer(16)
	for id := range 2 {
		list := []transport.Segment{recvBuffer.part(8*id, 8*id+8)}
		must(srq.PostRecv(newWork(uint64(id), transport.OpRecv, transport.Segment{}, list), list))
		_ = srq.Resize(4)
	}
	p := connectRaw(first)
	p.put(wire.Header{Op: wire.OpSend, MSN: 1}, []byte("half"))
	_ = p.Close()
	first.expect(0, transport.Flushed)
	connectRaw(second).put(sendNumber(1), []byte("whole"))
	if c := second.expect(1, transport.Success); string(recvBuffer.bytes[8:][:c.Length]) != "whole" {
		t.Errorf("received %q", recvBuffer.bytes)
	}
}

func TestOverrunIsReportedAndLosesNothing(t *testing.T) {
	d, events := newEndpoint(t, false).device, make(chan transport.AsyncEvent, 1)
	d.Notify(func(event transport.AsyncEvent) { events <- event })
	e := &endpoint{t: t, cq: must(d.NewCQ(2))}
	for id := range uint64(5) {
		e.cq.(*completionQueue).add(transport.Completion{ID: id})
	}
	if event := await(t, events, "overrun"); event.Kind != transport.CQOverrun || event.CQ != e.cq {
		t.Errorf("got %+v", event)
	}
	for id := range uint64(5) {
		e.expect(id, transport.Success)
	}
}

func TestKeysAreRandomAndSurviveGrowth(t *testing.T) {
	e := newEndpoint(t, false)
	var regions []*buffer
	var ones [32]int
	for range 2000 {
		regions = append(regions, e.zeroBuffer(8))
	}
	for _, b := range regions {
		if err := e.pd.(*protectionDomain).check(b.all(), allRights); err != nil {
			t.Fatal(err)
		}
		for bit := range ones {
			ones[bit] += int(b.key >> bit & 1)
		}
	}
	for bit, n := range ones {
		if n < 800 || n > 1200 { // nine standard deviations
			t.Errorf("bit %d is set in %d of 2000 keys", bit, n)
		}
	}
}
