//go:build cgo

package verbs

import (
	"os"
	"testing"
	"time"
)

func TestFDWaiterWakesFromPpollAndFromTheNetpoller(t *testing.T) {
	for name, c := range map[string]struct {
		maxBlocked int32
		delay      time.Duration
	}{
		"blocking":                 {1, 0},
		"blocking, then netpoller": {1, 3 * maxBlockTime},
		"no thread":                {0, time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			defer w.Close()
			s, err := newFDWaiter(int(r.Fd()))
			if err != nil {
				t.Fatal(err)
			}
			defer s.close()
			s.maxBlocked = c.maxBlocked

			expect := func(want bool, cause func()) {
				t.Helper()
				caused := make(chan struct{})
				time.AfterFunc(c.delay, func() { cause(); close(caused) })
				if readable, err := s.wait(); readable != want || err != nil {
					t.Fatalf("got readable: %v, %v; want %v", readable, err, want)
				}
				<-caused
			}
			for range 3 {
				expect(false, s.wake)
				expect(true, func() { _, _ = w.Write([]byte{0}) })
				if _, err := r.Read(make([]byte, 1)); err != nil {
					t.Fatal(err)
				}
			}
			if n := testing.AllocsPerRun(10, func() { s.wake(); _, _ = s.wait() }); n > 0 {
				t.Errorf("a wait made %v allocations", n)
			}
		})
	}
}
