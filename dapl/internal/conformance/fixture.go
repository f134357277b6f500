package conformance

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// caseTimeout bounds a whole case. It suits an emulated guest on a busy machine.
const caseTimeout = 2 * time.Minute

// A suite is one running case.
type suite struct {
	*testing.T
	ctx            context.Context
	open           func(*testing.T) *dapl.IA
	client, server *host
	random         *rand.ChaCha8
}

func newSuite(t *testing.T, open func(*testing.T) *dapl.IA) *suite {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), caseTimeout)
	t.Cleanup(cancel)
	s := &suite{T: t, ctx: ctx, open: open, random: rand.NewChaCha8([32]byte{})}
	s.client, s.server = s.newHost(), s.newHost()
	return s
}

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *suite) wantCode(err error, code dapl.Code) {
	s.Helper()
	if !errors.Is(err, code) {
		s.Fatalf("got error %v, want %v", err, code)
	}
}

func (s *suite) wantBytes(what string, got, want []byte) {
	s.Helper()
	if bytes.Equal(got, want) {
		return
	}
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	s.Fatalf("%s: %d bytes differ from the %d wanted, first at offset %d", what, len(got), len(want), i)
}

func (s *suite) randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = s.random.Read(b) // never fails
	return b
}

func (s *suite) next(evd *dapl.EVD) dapl.Event {
	s.Helper()
	e, err := evd.Wait(s.ctx)
	s.must(err)
	return e
}

func (s *suite) wantEmpty(evd *dapl.EVD) {
	s.Helper()
	var e [1]dapl.Event
	n, err := evd.Poll(e[:])
	s.must(err)
	if n > 0 {
		s.Fatalf("got the extra event %+v", e[0])
	}
}

// A host is one IA, as a machine of its own would have.
type host struct {
	s     *suite
	ia    *dapl.IA
	attrs dapl.Attributes
	pz    *dapl.PZ
}

func (s *suite) newHost() *host {
	s.Helper()
	ia := s.open(s.T)
	s.Cleanup(func() {
		if err := ia.Close(); err != nil {
			s.Error(err)
		}
	})
	pz, err := ia.NewPZ()
	s.must(err)
	return &host{s: s, ia: ia, attrs: ia.Attributes(), pz: pz}
}

func (h *host) evd(length int, streams dapl.Streams) *dapl.EVD {
	h.s.Helper()
	evd, err := h.ia.NewEVD(length, streams)
	h.s.must(err)
	return evd
}

func (h *host) zeroRegion(size int) *dapl.LMR {
	h.s.Helper()
	lmr, err := h.pz.Alloc(size, dapl.FullAccess)
	h.s.must(err)
	return lmr
}

// randomRegion registers size random bytes, so that a misplaced byte is detected.
func (h *host) randomRegion(size int) *dapl.LMR {
	h.s.Helper()
	lmr := h.zeroRegion(size)
	copy(lmr.Bytes(), h.s.randomBytes(size))
	return lmr
}

type listener struct {
	*dapl.PSP
	h        *host
	requests *dapl.EVD
}

func (h *host) listen(backlog int) listener {
	h.s.Helper()
	requests := h.evd(backlog, dapl.RequestEvents)
	psp, err := h.ia.Listen(0, requests)
	h.s.must(err)
	return listener{psp, h, requests}
}

func (l listener) request() *dapl.CR {
	l.h.s.Helper()
	e := l.h.s.next(l.requests)
	if e.Kind != dapl.ConnectionRequest || e.CR == nil {
		l.h.s.Fatalf("got %+v, want a connection request", e)
	}
	return e.CR
}

// whole is the segment list that covers all of lmr.
func whole(lmr *dapl.LMR) []dapl.Segment { return part(lmr, 0, len(lmr.Bytes())) }

func part(lmr *dapl.LMR, offset, length int) []dapl.Segment {
	return []dapl.Segment{lmr.Segment(offset, length)}
}

// gather returns the bytes of segments, joined.
func gather(segments []dapl.Segment) []byte {
	var b []byte
	for _, s := range segments {
		b = append(b, s.LMR.Bytes()[s.Offset:s.Offset+s.Length]...)
	}
	return b
}
