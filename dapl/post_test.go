package dapl

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func TestPostAndCompletionDoNotAllocate(t *testing.T) {
	r := newFixture(t, 1)
	allocations := testing.AllocsPerRun(100, func() {
		segments := []Segment{r.lmr.Segment(0, 64), r.lmr.Segment(64, 64)}
		_, err := r.ep.Post(Request{Op: RDMARead, Segments: segments}, Request{Op: Send, Segments: segments})
		check(t, err)
		for range 2 {
			_, err = r.evd.Wait(t.Context())
			check(t, err)
		}
	})
	if allocations != 0 {
		t.Errorf("got %v allocations, want none", allocations)
	}
}

func TestABatchReachesTheBackEndOnce(t *testing.T) {
	r := newFixture(t, 1)
	_, err := r.ep.Post(make([]Request, 16)...)
	check(t, err)
	if events, polls := len(r.poll(t)), r.evd.cq.(*nullCQ).polls; events != 16 || polls != 1 || r.qp.posts != 1 {
		t.Errorf("got %d events from %d posts and %d polls, want 16 from one of each", events, r.qp.posts, polls)
	}
}

func TestSplitReadsCoverTheRangeExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for native := 1; native <= 8; native++ {
		r := newFixture(t, native)
		for range 100 {
			read := Request{Op: RDMARead, Flags: Fence, Remote: Remote{Addr: 1 << 40, Key: 5}}
			var want []transport.Segment
			total := 0
			for range random.IntN(9) {
				s := r.lmr.Segment(random.IntN(1000), random.IntN(4)*random.IntN(1000))
				read.Segments, total = append(read.Segments, s), total+s.Length
				if s.Length > 0 {
					want = append(want, transport.Segment{Addr: r.lmr.addr + uint64(s.Offset), Length: uint32(s.Length), Key: 1})
				}
			}
			r.qp.intercept = func(pieces []transport.Request, segments []transport.Segment) (int, error) {
				if !slices.Equal(segments, want) {
					t.Fatalf("got segments %v, want %v", segments, want)
				}
				checkPieces(t, pieces, segments, native, read.Remote.Addr)
				r.qp.complete(pieces[0].ID, transport.Success)
				return len(pieces), nil
			}
			_, err := r.ep.Post(read)
			check(t, err)
			if events := r.poll(t); len(events) != 1 || events[0].Length != total {
				t.Fatalf("got %+v, want one completion of %d bytes", events, total)
			}
		}
	}
}

func checkPieces(t *testing.T, pieces []transport.Request, segments []transport.Segment, native int, addr uint64) {
	t.Helper()
	for i, p := range pieces {
		var length uint32
		for _, s := range segments[:p.Segments] {
			length += s.Length
		}
		signalled, fenced := p.Flags&transport.Signaled != 0, p.Flags&transport.Fence != 0
		if int(p.Segments) > native || p.RemoteAddr != addr || p.Length != length ||
			signalled != (i == len(pieces)-1) || fenced != (i == 0) {
			t.Fatalf("piece %d of %+v is wrong for a device that takes %d segments", i, pieces, native)
		}
		segments, addr = segments[p.Segments:], addr+uint64(length)
	}
	if len(segments) > 0 {
		t.Fatalf("no piece of %+v reads into %v", pieces, segments)
	}
}

func (r *fixture) threePieceRead() Request {
	return Request{Op: RDMARead, Cookie: 3, Segments: slices.Repeat([]Segment{r.lmr.Segment(0, 8)}, 3)}
}

func TestFailedPieceCompletesTheReadOnceAndBreaks(t *testing.T) {
	r := newFixture(t, 1)
	r.qp.intercept = func(pieces []transport.Request, _ []transport.Segment) (int, error) {
		r.qp.complete(pieces[1].ID, transport.RemoteAccess)
		r.qp.complete(pieces[2].ID, transport.Flushed)
		return len(pieces), nil
	}
	_, err := r.ep.Post(r.threePieceRead())
	check(t, err)

	want := []Event{{Kind: Completion, EP: r.ep, Op: RDMARead, Cookie: 3, Status: RemoteAccessError}}
	if got := r.poll(t); !slices.Equal(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	<-r.ep.Done()
	if text := fmt.Sprint(r.ep.Err()); !strings.Contains(text, "RDMA read failed") || !strings.Contains(text, "BROKEN") {
		t.Errorf("the connection ended with %q", text)
	}
}

func TestHalfPostedReadIsFlushed(t *testing.T) {
	r := newFixture(t, 1)
	r.qp.intercept = func([]transport.Request, []transport.Segment) (int, error) { return 2, syscall.ENOMEM }
	n, err := r.ep.Post(r.threePieceRead(), Request{})
	wantCode(t, err, InsufficientResources)
	<-r.ep.Done()
	if got := r.poll(t); n != 1 || len(got) != 1 || got[0].Status != Flushed {
		t.Errorf("%d were posted and %+v completed, want the read alone, flushed", n, got)
	}
}

func TestLateCompletionOfFlushedWorkIsIgnored(t *testing.T) {
	r := newFixture(t, 1)
	var id uint64
	r.qp.intercept = func(requests []transport.Request, _ []transport.Segment) (int, error) {
		id = requests[0].ID
		return 1, nil
	}
	_, err := r.ep.Post(Request{})
	check(t, err)
	r.qp.config.Notify(transport.ConnEvent{Kind: transport.Disconnected})
	r.qp.complete(id, transport.Flushed)
	if got := r.poll(t); len(got) != 1 {
		t.Errorf("got %+v, want one completion", got)
	}
}

func TestPostStopsAtTheFirstInvalidRequest(t *testing.T) {
	r := newFixture(t, 1)
	alloc := func(pz *PZ, access Access) *LMR {
		lmr, err := pz.Alloc(8, access)
		check(t, err)
		return lmr
	}
	otherPZ, err := r.ia.NewPZ()
	check(t, err)
	closed := alloc(r.pz, FullAccess)
	check(t, closed.Close())
	all := r.lmr.Segment(0, 1<<16)

	for name, c := range map[string]struct {
		op       Op
		segments []Segment
		want     Code
	}{
		"past the end":      {Send, []Segment{r.lmr.Segment(1, 1<<16)}, InvalidParameter},
		"negative offset":   {Send, []Segment{r.lmr.Segment(-1, 1)}, InvalidParameter},
		"negative length":   {Send, []Segment{r.lmr.Segment(8, -1)}, InvalidParameter},
		"too many segments": {Send, make([]Segment, 9), InvalidParameter},
		"too long":          {Send, []Segment{all, all}, LengthError},
		"no LMR":            {Send, []Segment{{Length: 1}}, PrivilegesViolation},
		"closed LMR":        {Send, []Segment{closed.Segment(0, 1)}, PrivilegesViolation},
		"another zone":      {Send, []Segment{alloc(otherPZ, FullAccess).Segment(0, 1)}, ProtectionViolation},
		"read-only sink":    {RDMARead, []Segment{alloc(r.pz, RemoteRead).Segment(0, 1)}, PrivilegesViolation},
		"not a request":     {Receive, nil, InvalidParameter},
		"no atomics":        {FetchAdd, []Segment{r.lmr.Segment(0, 8)}, NotImplemented},
	} {
		t.Run(name, func(t *testing.T) {
			n, err := r.ep.Post(Request{Cookie: 1}, Request{Op: c.op, Segments: c.segments}, Request{})
			wantCode(t, err, c.want)
			if got := r.poll(t); n != 1 || len(got) != 1 || got[0].Cookie != 1 {
				t.Errorf("%d were posted and %+v completed, want the first alone", n, got)
			}
		})
	}
}

func BenchmarkPostAndCompletion(b *testing.B) {
	for _, size := range []int{1, 16} {
		b.Run(fmt.Sprintf("batch=%d", size), func(b *testing.B) {
			r := newFixture(b, 1)
			requests := slices.Repeat([]Request{{Op: RDMAWrite, Segments: []Segment{r.lmr.Segment(0, 64)}}}, size)
			events := make([]Event, size)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := r.ep.Post(requests...); err != nil {
					b.Fatal(err)
				}
				if n, err := r.evd.Poll(events); n != size {
					b.Fatal(n, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/request")
		})
	}
}
