package stock

import (
	"errors"
	"strings"
	"testing"
)

func TestARaceCountsOnlyWhenNothingElseFailed(t *testing.T) {
	earlyDisconnect, threadStartRace := printed(t, "early-disconnect"), printed(t, "thread-start-race")
	for _, c := range []struct {
		test, output string
		race         error
		want         bool
	}{
		{performance, earlyDisconnect, ErrEarlyDisconnect, true},
		{performance, strings.Replace(earlyDisconnect, "FAILURE\n", "FAILURE\n\tLength mismatch (xfer 0x0 wanted 0xc)\n", 1), ErrEarlyDisconnect, true},
		{performance, "DTO completion ERR: status 12, op OP_RDMA_WRITE\n" + earlyDisconnect, ErrEarlyDisconnect, false},
		{performance, strings.Replace(earlyDisconnect, "FAILURE", "LengthError", 1), ErrEarlyDisconnect, false},
		{transaction, threadStartRace, ErrThreadStartRace, true},
		{transaction, strings.Replace(threadStartRace, "-40", "40", 1), ErrThreadStartRace, false},
		{transaction, "Test[2ee1]: Validation Error\n" + threadStartRace, ErrThreadStartRace, false},
	} {
		if _, err := judge(t, c.test, c.output); err == nil || errors.Is(err, c.race) != c.want {
			t.Errorf("%q: got %v", c.output, err)
		}
	}
}

func TestRetryRepeatsOnlyTheGivenRace(t *testing.T) {
	for verdict, want := range map[error]int{nil: 1, ErrThreadStartRace: 1, ErrEarlyDisconnect: 4} {
		runs := 0
		_, err := Retry(ErrEarlyDisconnect, func() (Figures, error) {
			runs++
			return Figures{}, verdict
		})
		if runs != want || !errors.Is(err, verdict) {
			t.Errorf("got %v after %d runs, want %v after %d", err, runs, verdict, want)
		}
	}
}
