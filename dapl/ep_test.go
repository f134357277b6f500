package dapl

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func TestObjectsInUseCannotBeClosed(t *testing.T) {
	r := newFixture(t, 1)
	for _, err := range []error{r.pz.Close(), r.evd.Close(), r.ia.AsyncEVD().Close(), r.ia.CloseIfIdle()} {
		wantCode(t, err, InvalidState)
	}
	for _, object := range []closer{r.ep, r.ep, r.lmr, r.pz, r.evd} {
		check(t, object.Close())
	}
	_, err := r.ep.Post(Request{})
	wantCode(t, err, InvalidHandle)
	_, err = r.pz.Alloc(1, 0)
	wantCode(t, err, InvalidHandle)

	check(t, r.ia.CloseIfIdle())
	_, err = r.ia.NewPZ()
	wantCode(t, err, InvalidHandle)
}

func TestObjectsOfAnotherIAAreRefused(t *testing.T) {
	a, b := newFixture(t, 1), newFixture(t, 1)
	_, err := a.ia.NewEP(EPConfig{PZ: a.pz, RecvEVD: b.evd})
	wantCode(t, err, InvalidHandle)
}

func TestModifyMovesTheEPAndKeepsPostedReceives(t *testing.T) {
	r := newFixture(t, 1)
	old, err := r.ia.NewEVD(16, CompletionEvents)
	check(t, err)
	ep, err := r.ia.NewEP(EPConfig{PZ: r.pz, RecvEVD: old})
	check(t, err)

	config := ep.Config()
	config.RecvEVD = r.evd
	check(t, ep.Modify(config))
	check(t, old.Close())

	_, err = ep.PostRecv(Recv{})
	check(t, err)
	config.Tag = 5
	check(t, ep.Modify(config))
	config.MaxRecvs++
	wantCode(t, ep.Modify(config), InvalidState)
	if _, recvs := ep.Outstanding(); recvs != 1 || ep.Tag() != 5 {
		t.Errorf("the EP has %d receives and tag %d, want 1 and 5", recvs, ep.Tag())
	}
}

func TestEveryAdvertisedRequestFitsTheDeviceWhenSplit(t *testing.T) {
	for native := 1; native <= 8; native++ {
		r := newFixture(t, native)
		attrs := r.ia.Attributes()
		ep, err := r.ia.NewEP(EPConfig{PZ: r.pz, MaxRequests: attrs.MaxRequests, RequestSegments: attrs.MaxSegments})
		check(t, err)
		if got, limit := ep.conn.Load().qp.(*nullQP).config.SendDepth, r.device.Info().Limits.QueueDepth; got > limit {
			t.Errorf("with %d segments to a read the queue is %d deep, and the device's limit %d", native, got, limit)
		}
	}
}

func TestDisconnectAndHandshakeTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFixture(t, 1)
		r.qp.intercept = func(requests []transport.Request, _ []transport.Segment) (int, error) { return len(requests), nil }
		_, err := r.ep.Post(Request{})
		check(t, err)

		start := time.Now()
		check(t, r.ep.Disconnect(context.Background()))
		if got := r.poll(t); len(got) != 1 || got[0].Status != Flushed || time.Since(start).Round(time.Second) != drainTimeout {
			t.Errorf("a stuck request gave %+v after %v", got, time.Since(start))
		}

		check(t, r.ep.Reset())
		start = time.Now()
		_, err = r.ep.Connect(context.Background(), r.ia.attrs.Addr, 1, nil)
		if e, ok := errors.AsType[*Error](err); !ok || e.Event != TimedOut || time.Since(start) != handshakeTimeout {
			t.Errorf("a silent peer gave %v after %v", err, time.Since(start))
		}
	})
}

func TestAcceptThatFailsAtOnceIsStillAnEvent(t *testing.T) {
	r := newFixture(t, 1)
	evd, err := r.ia.NewEVD(2, RequestEvents|ConnectionEvents)
	check(t, err)
	ep, err := r.ia.NewEP(EPConfig{PZ: r.pz, ConnEVD: evd})
	check(t, err)
	_, err = r.ia.ListenReserved(1, evd, ep)
	check(t, err)

	r.device.request(new(nullRequest))
	e, err := evd.Wait(t.Context())
	check(t, err)
	check(t, e.CR.StartAccept(nil, nil))
	if e, err = evd.Wait(t.Context()); err != nil || e.Kind != AcceptFailed {
		t.Errorf("got %+v and %v, want %v", e, err, AcceptFailed)
	}
	check(t, ep.Close())
}

func TestSRQReportsAFullQueue(t *testing.T) {
	r := newFixture(t, 1)
	srq, err := r.pz.NewSRQ(2, 1)
	check(t, err)
	_, err = srq.PostRecv(Recv{Segments: make([]Segment, 2)})
	wantCode(t, err, InvalidParameter)
	n, err := srq.PostRecv(make([]Recv, 3)...)
	wantCode(t, err, InsufficientResources)
	if n != 2 || srq.Len() != 2 {
		t.Errorf("%d were posted and the SRQ holds %d, want 2", n, srq.Len())
	}
	wantCode(t, srq.Resize(1), InvalidState)
	wantCode(t, srq.Resize(3), NotImplemented)
}

func TestUnknownMessageSizeIsNoLimit(t *testing.T) {
	for reported, want := range map[int64]int64{0: 1 << 31, 1 << 20: 1 << 20} {
		info := transport.Info{Limits: transport.Limits{MessageSize: reported}}
		if got := attributesOf("mana", info).MaxMessageSize; got != want {
			t.Errorf("the driver reports %d: got %d, want %d", reported, got, want)
		}
	}
}
