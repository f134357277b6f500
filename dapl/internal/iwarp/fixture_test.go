package iwarp

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// testTimeout bounds every wait. Passing tests need far less.
const testTimeout = time.Minute

const allRights = transport.LocalWrite | transport.RemoteRead | transport.RemoteWrite

var loopback = netip.MustParseAddr("127.0.0.1")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func await[T any](t testing.TB, ch <-chan T, what string) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(testTimeout):
		t.Fatalf("no %s after %v", what, testTimeout)
		panic("unreachable")
	}
}

func withAndWithoutCRC(t *testing.T, test func(t *testing.T, crc bool)) {
	t.Run("plain", func(t *testing.T) { test(t, false) })
	t.Run("crc", func(t *testing.T) { test(t, true) })
}

// An endpoint is a device with one QP.
type endpoint struct {
	t      testing.TB
	device *device
	pd     transport.PD
	cq     transport.CQ
	qp     transport.QP
	events chan transport.ConnEvent
}

func newEndpoint(t testing.TB, crc bool, adjust ...func(*policy)) *endpoint {
	d := must(Open(Config{Addr: loopback, CRC: crc})).(*device)
	t.Cleanup(func() { _ = d.Close() })
	d.policy.handshakeTimeout = testTimeout
	for _, f := range adjust {
		f(&d.policy)
	}
	return (&endpoint{t: t, device: d, pd: must(d.NewPD())}).sibling(nil)
}

// sibling is another QP in the same domain.
func (e *endpoint) sibling(srq transport.SRQ) *endpoint {
	s := &endpoint{t: e.t, device: e.device, pd: e.pd, cq: must(e.device.NewCQ(128)), events: make(chan transport.ConnEvent, 4)}
	s.qp = must(s.pd.NewQP(transport.QPConfig{
		SendCQ: s.cq, RecvCQ: s.cq, SRQ: srq,
		SendDepth: 64, RecvDepth: 64, SendSegments: 4, RecvSegments: 4, ReadsIn: 4, ReadsOut: 4,
		Notify: func(event transport.ConnEvent) { s.events <- event },
	}))
	return s
}

func (e *endpoint) listen() (uint64, <-chan transport.ConnRequest) {
	requests := make(chan transport.ConnRequest, 16)
	l := must(e.device.Listen(0, func(r transport.ConnRequest) { requests <- r }))
	e.t.Cleanup(func() { _ = l.Close() })
	return l.Qualifier(), requests
}

func (e *endpoint) connect(port uint64, privateData []byte) {
	e.t.Helper()
	if err := e.qp.Connect(loopback, port, privateData); err != nil {
		e.t.Fatal(err)
	}
}

func (e *endpoint) accept(requests <-chan transport.ConnRequest) {
	e.t.Helper()
	if err := await(e.t, requests, "request").Accept(e.qp, nil); err != nil {
		e.t.Fatal(err)
	}
}

// connectPair connects two endpoints, through whatever via puts in front of the server.
func connectPair(client, server *endpoint, via ...func(port uint64) uint64) {
	client.t.Helper()
	port, requests := server.listen()
	for _, f := range via {
		port = f(port)
	}
	client.connect(port, nil)
	server.accept(requests)
	client.expectEvent(transport.Established)
	server.expectEvent(transport.Established)
}

func newPair(t testing.TB, crc bool, adjust ...func(*policy)) (client, server *endpoint) {
	t.Helper()
	client, server = newEndpoint(t, crc, adjust...), newEndpoint(t, crc, adjust...)
	connectPair(client, server)
	return client, server
}

func (e *endpoint) expectEvent(kind transport.ConnKind) transport.ConnEvent {
	e.t.Helper()
	event := await(e.t, e.events, "connection event")
	if event.Kind != kind {
		e.t.Fatalf("got event %d (%v), want %d", event.Kind, event.Err, kind)
	}
	return event
}

// A buffer is registered memory.
type buffer struct {
	bytes []byte
	mr    transport.MR
	key   uint32
}

func (e *endpoint) register(b []byte, access transport.Access) *buffer {
	mr := must(e.pd.Register(b, access))
	key, _ := mr.Keys()
	return &buffer{bytes: b, mr: mr, key: key}
}

func (e *endpoint) zeroBuffer(size int) *buffer   { return e.register(make([]byte, size), allRights) }
func (e *endpoint) randomBuffer(size int) *buffer { return e.register(randomBytes(size), allRights) }

func randomBytes(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8)}).Read(b)
	return b
}

func (b *buffer) addr() uint64           { return addressOf(b.bytes) }
func (b *buffer) all() transport.Segment { return b.part(0, len(b.bytes)) }
func (b *buffer) untouched() bool        { return bytes.Count(b.bytes, []byte{0}) == len(b.bytes) }

func (b *buffer) part(start, end int) transport.Segment {
	return transport.Segment{Addr: b.addr() + uint64(start), Length: uint32(end - start), Key: b.key}
}

func newWork(id uint64, op transport.Op, remote transport.Segment, list []transport.Segment) []transport.Request {
	req := transport.Request{ID: id, Op: op, Flags: transport.Signaled, RemoteAddr: remote.Addr, RemoteKey: remote.Key, Segments: uint16(len(list))}
	for _, s := range list {
		req.Length += s.Length
	}
	return []transport.Request{req}
}

func (e *endpoint) recv(id uint64, list ...transport.Segment) {
	must(e.qp.PostRecv(newWork(id, transport.OpRecv, transport.Segment{}, list), list))
}

func (e *endpoint) send(id uint64, list ...transport.Segment) {
	must(e.qp.Post(newWork(id, transport.OpSend, transport.Segment{}, list), list))
}

func (e *endpoint) write(id uint64, remote transport.Segment, list ...transport.Segment) {
	must(e.qp.Post(newWork(id, transport.OpWrite, remote, list), list))
}

func (e *endpoint) read(id uint64, remote transport.Segment, list ...transport.Segment) {
	must(e.qp.Post(newWork(id, transport.OpRead, remote, list), list))
}

func (e *endpoint) poll() (transport.Completion, bool) {
	var out [1]transport.Completion
	n := must(e.cq.Poll(out[:]))
	return out[0], n == 1
}

func (e *endpoint) next() transport.Completion {
	e.t.Helper()
	deadline := time.Now().Add(testTimeout)
	defer time.AfterFunc(testTimeout, e.cq.Wake).Stop()
	for time.Now().Before(deadline) {
		_ = e.cq.Arm()
		if c, ok := e.poll(); ok {
			return c
		}
		_ = e.cq.Wait()
	}
	e.t.Fatalf("no completion after %v", testTimeout)
	panic("unreachable")
}

func (e *endpoint) expect(id uint64, status transport.Status) transport.Completion {
	e.t.Helper()
	c := e.next()
	if c.ID != id || c.Status != status {
		e.t.Fatalf("got completion %+v, want ID %d with status %d", c, id, status)
	}
	return c
}
