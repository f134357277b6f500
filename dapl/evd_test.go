package dapl

import (
	"context"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func TestEventRingIsFirstInFirstOut(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var ring eventRing
	var added, taken uint64
	for range 2000 {
		for range random.IntN(40) {
			ring.add().Cookie = added
			added++
		}
		out := make([]Event, random.IntN(40))
		for _, e := range out[:ring.take(out)] {
			if e.Cookie != taken {
				t.Fatalf("got event %d, want %d", e.Cookie, taken)
			}
			taken++
		}
		if ring.len() != int(added-taken) {
			t.Fatalf("the ring holds %d, want %d", ring.len(), added-taken)
		}
	}
}

func TestSoftwareEventsAndResize(t *testing.T) {
	r := newFixture(t, 1)
	wantCode(t, r.evd.PostSoftware(1), InvalidHandle)
	wantCode(t, r.evd.Resize(4096), NotImplemented)

	evd, err := r.ia.NewEVD(1, SoftwareEvents)
	check(t, err)
	check(t, evd.PostSoftware(1))
	wantCode(t, evd.PostSoftware(2), QueueFull)
	check(t, evd.Resize(2))
	check(t, evd.PostSoftware(2))
	wantCode(t, evd.Resize(1), InvalidState)

	var out [3]Event
	_, err = evd.WaitBatch(t.Context(), 3, out[:])
	wantCode(t, err, InvalidParameter)
	n, err := evd.WaitBatch(t.Context(), 2, out[:])
	if err != nil || n != 2 || out[0].Cookie != 1 || out[1].Cookie != 2 {
		t.Errorf("got %+v and %v, want cookies 1 and 2", out[:n], err)
	}
}

func TestRequestsPastTheBacklogAreRejectedAndReported(t *testing.T) {
	r := newFixture(t, 1)
	evd, err := r.ia.NewEVD(1, RequestEvents)
	check(t, err)
	psp, err := r.ia.Listen(1, evd)
	check(t, err)

	var first, second nullRequest
	r.device.request(&first)
	r.device.request(&second)
	e, err := r.ia.AsyncEVD().Wait(t.Context())
	check(t, err)
	if first.rejected || !second.rejected || e.Kind != EVDOverflow || e.EVD != evd {
		t.Fatalf("rejected: %v and %v, with %+v; want the second alone, with an overflow", first.rejected, second.rejected, e)
	}

	check(t, psp.Close())
	check(t, evd.Close())
	if !first.rejected {
		t.Error("closing the EVD left its unread request waiting")
	}
}

func TestDeviceEventsReachTheAsyncEVD(t *testing.T) {
	r := newFixture(t, 1)
	for from, want := range map[transport.AsyncEvent]EventKind{
		{Kind: transport.PortDown}:                PortDown,
		{Kind: transport.PortUp}:                  PortUp,
		{Kind: transport.DeviceFailed}:            IAFailed,
		{Kind: transport.CQOverrun, CQ: r.evd.cq}: EVDOverflow,
	} {
		r.device.async(from)
		e, err := r.ia.AsyncEVD().Wait(t.Context())
		check(t, err)
		if e.Kind != want || (e.Err == nil) != (want == PortUp) {
			t.Errorf("got %+v, want %v", e, want)
		}
	}
}

func TestCNOSkipsDisabledEVDsAndStarvesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newFixture(t, 1)
		cno, err := r.ia.NewCNO()
		check(t, err)
		check(t, r.ia.AsyncEVD().SetCNO(cno))
		evds := map[*EVD]bool{}
		for range 3 {
			evd, err := r.ia.NewEVD(1, SoftwareEvents)
			check(t, err)
			check(t, evd.SetCNO(cno))
			evd.SetEnabled(false)
			check(t, evd.PostSoftware(0))
			evds[evd] = true
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = cno.Wait(ctx)
		wantCode(t, err, TimeoutExpired)

		for evd := range evds {
			evd.SetEnabled(true)
		}
		for range 4 {
			evd, err := cno.Wait(t.Context())
			check(t, err)
			delete(evds, evd)
		}
		if len(evds) > 0 {
			t.Errorf("%d EVDs with events were never returned", len(evds))
		}
	})
}
