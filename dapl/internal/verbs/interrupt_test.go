package verbs

import (
	"context"
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestABlockedCallEndsWithItsContext(t *testing.T) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(pipe[0])
	defer unix.Close(pipe[1])
	read := func(fd int) error {
		_, err := unix.Read(fd, make([]byte, 1))
		return err
	}
	for _, timeout := range []time.Duration{0, 50 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		if err := interruptibly(ctx, pipe[0], read); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %v: got %v, want the context's error", timeout, err)
		}
		cancel()
	}
	if _, err := unix.Write(pipe[1], []byte{1}); err != nil {
		t.Fatal(err)
	}
	if err := interruptibly(t.Context(), pipe[0], read); err != nil {
		t.Errorf("the descriptor itself no longer works: %v", err)
	}
}
