package verbs

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A fakeSIW completes as siw does: reads when answered, the rest at once.
type fakeSIW struct {
	reads []transport.Request
	cq    []transport.Completion
}

const fakeQP = 7

func (d *fakeSIW) complete(r transport.Request, status transport.Status) {
	if r.Flags&transport.Signaled != 0 || status != transport.Success {
		d.cq = append(d.cq, transport.Completion{ID: r.ID, QP: fakeQP, Status: status})
	}
}

func (d *fakeSIW) post(reqs []transport.Request) {
	for _, r := range reqs {
		if r.Op == transport.OpRead {
			d.reads = append(d.reads, r)
		} else {
			d.complete(r, transport.Success)
		}
	}
}

func (d *fakeSIW) answer(status transport.Status) {
	d.complete(d.reads[0], status)
	d.reads = d.reads[1:]
}

func (d *fakeSIW) poll(out []transport.Completion) (int, error) {
	n := copy(out, d.cq)
	d.cq = d.cq[n:]
	return n, nil
}

func drain(s *completionSorter, d *fakeSIW, batch int) (all []transport.Completion) {
	for out := make([]transport.Completion, batch); ; {
		n, _ := s.poll(out, d.poll)
		if all = append(all, out[:n]...); n < batch {
			return all
		}
	}
}

func TestNothingCompletesAheadOfARead(t *testing.T) {
	const depth, firstID = 12, 1000
	random := rand.New(rand.NewPCG(1, 2))
	s, driver := &completionSorter{logs: map[uint32]*sendLog{}}, &fakeSIW{}
	log := s.add(fakeQP, depth)

	var want, unanswered []uint64
	next, retired := uint64(firstID), uint64(firstID)
	for step := 0; step < 5000 || len(unanswered) > 0; step++ {
		var batch []transport.Request
		for n := random.IntN(4); step < 5000 && n > 0 && next-retired < depth; n-- {
			r := transport.Request{ID: next, Op: []transport.Op{transport.OpSend, transport.OpRead}[random.IntN(2)]}
			if next++; random.IntN(2) == 0 || next-retired == depth {
				r.Flags, want = transport.Signaled, append(want, r.ID)
			}
			if r.Op == transport.OpRead {
				unanswered = append(unanswered, r.ID)
			}
			batch = append(batch, r)
		}
		driver.post(s.record(log, batch))
		if len(unanswered) > 0 && random.IntN(2) == 0 {
			driver.answer(transport.Success)
			unanswered = unanswered[1:]
		}
		for _, c := range drain(s, driver, 1+random.IntN(4)) {
			if len(want) == 0 || c.ID != want[0] || len(unanswered) > 0 && unanswered[0] <= c.ID {
				t.Fatalf("%d completed; due are %v, and reads %v are unanswered", c.ID, want, unanswered)
			}
			want, retired = want[1:], c.ID+1
		}
	}
	if len(want) > 0 || next < firstID+depth*100 {
		t.Errorf("of %d requests, %v never completed", next-firstID, want)
	}
}

func TestFailedReadsLoseNoCompletion(t *testing.T) {
	s, driver := &completionSorter{logs: map[uint32]*sendLog{}}, &fakeSIW{}
	driver.post(s.record(s.add(fakeQP, 4), []transport.Request{
		{ID: 1, Op: transport.OpRead},
		{ID: 2, Op: transport.OpRead, Flags: transport.Signaled},
		{ID: 3, Op: transport.OpSend, Flags: transport.Signaled},
		{ID: 4, Op: transport.OpRead},
	}))
	receive := transport.Completion{ID: 2, QP: fakeQP, Op: transport.OpRecv, Length: 9}
	driver.cq = append(driver.cq, receive)
	for _, status := range []transport.Status{transport.RemoteAccess, transport.Flushed, transport.Flushed} {
		driver.answer(status)
	}
	want := []transport.Completion{
		receive,
		{ID: 1, QP: fakeQP, Status: transport.RemoteAccess},
		{ID: 2, QP: fakeQP, Status: transport.Flushed},
		{ID: 3, QP: fakeQP},
		{ID: 4, QP: fakeQP, Status: transport.Flushed},
	}
	if got := drain(s, driver, 2); !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
