package dapltest

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"
)

// minOperationBytes is the least that an operation is shortened to. On a path that loses 2% of its
// packets, most of this size still cross without a retry.
const minOperationBytes = 16 << 10

// stepTime is how long a timed run gives each step besides its warm-up and its pipelined pass.
func stepTime(duration time.Duration) time.Duration { return max(duration/4, 250*time.Millisecond) }

// fitToPath shortens the operation of a timed run if the path is too slow for it. An operation
// cannot be cancelled and shows no progress, so one that took many seconds would overrun the
// duration, or look like a dead path. It tries doubling lengths, up to the whole.
func (w *worker) fitToPath(ctx context.Context) error {
	cmd, whole := &w.test.cmd, w.test.cmd.Ops[0].Size
	if cmd.Duration == 0 || cmd.Ops[0].Segments > 1 || whole <= minOperationBytes {
		return nil
	}
	for i, length := 0, minOperationBytes; ; i, length = i+1, min(2*length, whole) {
		w.setLength(length)
		w.test.result.WarmupOperations++
		one, start := w.conns[i%len(w.conns):][:1], time.Now()
		err := w.doOn(ctx, transfer, one)
		if err == nil && writesNeedConfirming(*cmd, w.test.ia.Attributes()) {
			err = w.doOn(ctx, readBack, one)
		}
		switch {
		case err != nil:
			return fmt.Errorf("try the first %d bytes: %w", length, err)
		case time.Since(start) > stepTime(cmd.Duration):
			w.setLength(max(length/8, minOperationBytes))
			return nil
		case length == whole:
			return nil
		}
	}
}

// setLength makes the client's operation move only the start of its one segment. The finish signal
// tells our own server how much to check.
func (w *worker) setLength(length int) {
	for _, c := range w.conns {
		c.work[transfer].Segments[0].Length, c.buffers[transfer].op.Size = length, length
		if !w.test.peer.stock {
			binary.LittleEndian.PutUint32(c.message(finishOut), uint32(length))
		}
	}
}

// applyClientLength limits the server's check to the length in the client's finish signal, if it
// has one.
func (c *conn) applyClientLength() {
	op := &c.buffers[transfer].op
	if length := int(binary.LittleEndian.Uint32(c.message(finishIn))); length > 0 {
		op.Size = min(op.Size, length)
	}
}
