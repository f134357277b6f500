package dapl

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// nullDevice is a fake back end that moves nothing and completes at once, so that
// tests see this package alone. Its data path is for one goroutine.
type nullDevice struct {
	readSegments int
	async        func(transport.AsyncEvent)
	request      func(transport.ConnRequest)
}

type nullCloser struct{}

func (nullCloser) Close() error { return nil }

func (d *nullDevice) Info() transport.Info {
	return transport.Info{
		Device: "null0", Port: 1, Transport: "iwarp", Addr: netip.MustParseAddr("127.0.0.1"),
		Limits: transport.Limits{
			SRQs: 1, CQDepth: 4096, QueueDepth: 1024, SRQDepth: 64, Segments: 8, ReadSegments: d.readSegments,
			ReadsIn: 4, ReadsOut: 4, MessageSize: 1 << 16, RegionSize: 1 << 20,
		},
	}
}

func (d *nullDevice) NewPD() (transport.PD, error) { return nullPD{}, nil }
func (d *nullDevice) NewCQ(int) (transport.CQ, error) {
	return &nullCQ{woken: make(chan struct{}, 1)}, nil
}
func (d *nullDevice) Notify(handle func(transport.AsyncEvent)) { d.async = handle }
func (d *nullDevice) Close() error                             { return nil }

func (d *nullDevice) Listen(_ uint64, handle func(transport.ConnRequest)) (transport.Listener, error) {
	d.request = handle
	return nullListener{}, nil
}

type nullListener struct{ nullCloser }

func (nullListener) Qualifier() uint64 { return 1 }
func (nullListener) Err() error        { return nil }

type nullRequest struct{ rejected bool }

func (*nullRequest) Peer() netip.AddrPort              { return netip.MustParseAddrPort("127.0.0.1:2") }
func (*nullRequest) PrivateData() []byte               { return nil }
func (*nullRequest) Accept(transport.QP, []byte) error { return errors.New("the peer left") }
func (r *nullRequest) Reject([]byte) error             { r.rejected = true; return nil }

type nullPD struct{ nullCloser }

func (nullPD) Register([]byte, transport.Access) (transport.MR, error) { return nullMR{}, nil }
func (nullPD) NewQP(c transport.QPConfig) (transport.QP, error)        { return &nullQP{config: c}, nil }
func (nullPD) NewSRQ(int, int) (transport.SRQ, error)                  { return nullSRQ{}, nil }

type nullMR struct{ nullCloser }

func (nullMR) Keys() (local, remote uint32) { return 1, 2 }

type nullSRQ struct{ nullCloser }

func (nullSRQ) PostRecv(r []transport.Request, _ []transport.Segment) (int, error) {
	return len(r), nil
}
func (nullSRQ) Resize(int) error { return errors.ErrUnsupported }

type nullCQ struct {
	nullCloser
	ready []transport.Completion
	woken chan struct{}
	polls int
}

func (cq *nullCQ) Arm() error       { return nil }
func (cq *nullCQ) Wait() error      { <-cq.woken; return nil }
func (cq *nullCQ) Wake()            { notify(cq.woken) }
func (cq *nullCQ) Resize(int) error { return errors.ErrUnsupported }

func (cq *nullCQ) Poll(out []transport.Completion) (int, error) {
	cq.polls++
	n := copy(out, cq.ready)
	cq.ready = append(cq.ready[:0], cq.ready[n:]...)
	return n, nil
}

type nullQP struct {
	nullCloser
	config transport.QPConfig
	posts  int
	// intercept, if set, handles posted requests in place of completing them.
	intercept postFunc
}

func (qp *nullQP) Number() uint32                           { return 7 }
func (qp *nullQP) Connect(netip.Addr, uint64, []byte) error { return nil }

func (qp *nullQP) Disconnect() {
	go qp.config.Notify(transport.ConnEvent{Kind: transport.Disconnected})
}

func (qp *nullQP) Post(requests []transport.Request, segments []transport.Segment) (int, error) {
	qp.posts++
	if qp.intercept != nil {
		return qp.intercept(requests, segments)
	}
	for _, r := range requests {
		if r.Flags&transport.Signaled != 0 {
			qp.complete(r.ID, transport.Success)
		}
	}
	return len(requests), nil
}

func (qp *nullQP) PostRecv(r []transport.Request, _ []transport.Segment) (int, error) {
	return len(r), nil
}

func (qp *nullQP) complete(id uint64, status transport.Status) {
	cq := qp.config.SendCQ.(*nullCQ)
	cq.ready = append(cq.ready, transport.Completion{ID: id, Status: status})
}

// A fixture is a connected EP on a null device.
type fixture struct {
	device *nullDevice
	ia     *IA
	pz     *PZ
	evd    *EVD
	lmr    *LMR
	ep     *EP
	qp     *nullQP
}

func newFixture(tb testing.TB, readSegments int) *fixture {
	tb.Helper()
	r := &fixture{device: &nullDevice{readSegments: readSegments}}
	r.ia = NewIA("null", r.device)
	tb.Cleanup(func() { check(tb, r.ia.Close()) })

	var err error
	r.pz, err = r.ia.NewPZ()
	check(tb, err)
	r.evd, err = r.ia.NewEVD(64, CompletionEvents)
	check(tb, err)
	r.lmr, err = r.pz.Alloc(1<<16, FullAccess)
	check(tb, err)
	r.ep, err = r.ia.NewEP(EPConfig{PZ: r.pz, RequestEVD: r.evd, RecvEVD: r.evd, MaxRequests: 64, RequestSegments: 8})
	check(tb, err)

	r.qp = r.ep.conn.Load().qp.(*nullQP)
	check(tb, r.ep.StartConnect(r.ia.attrs.Addr, 1, nil, 0))
	r.qp.config.Notify(transport.ConnEvent{Kind: transport.Established})
	return r
}

func (r *fixture) poll(tb testing.TB) []Event {
	tb.Helper()
	events := make([]Event, 64)
	n, err := r.evd.Poll(events)
	check(tb, err)
	return events[:n]
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantCode(tb testing.TB, err error, code Code) {
	tb.Helper()
	if _, ok := errors.AsType[*Error](err); !ok || !errors.Is(err, code) {
		tb.Fatalf("got error %v, want an *Error with %v", err, code)
	}
}
