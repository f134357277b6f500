package dapltest

import (
	"fmt"

	"github.com/kubedapl/kubedapl/dapltest/args"
)

// validationPoint is the operation after which the peer waits: the first of -V's barriers for
// the client, and the second for the server.
func (t *test) validationPoint() int {
	if t.server {
		return len(t.cmd.Ops) + 1
	}
	return len(t.cmd.Ops)
}

// bufferOwners lists one connection for each set of buffers.
func (w *worker) bufferOwners() []*conn {
	if w.test.cmd.Mode == args.Performance {
		return w.conns[:1]
	}
	return w.conns
}

// fill writes a round's pattern into the buffers that data arrives in, or those that it comes from.
func (w *worker) fill(round byte, sinks bool) {
	for _, c := range w.bufferOwners() {
		for i := range w.test.cmd.Ops {
			if b := &c.buffers[i]; b.isSink() == sinks {
				b.fill(c.data.Bytes(), round)
			}
		}
		w.test.watch.recordProgress()
	}
}

// validate checks that a round's pattern has arrived wherever it should.
func (w *worker) validate(round byte) error {
	for _, c := range w.bufferOwners() {
		for i := range w.test.cmd.Ops {
			b := &c.buffers[i]
			if !b.isSink() {
				continue
			}
			if err := b.check(c.data.Bytes(), round); err != nil {
				if c.data != c.memory {
					c = nil // any connection may have been the last to use it
				}
				return fmt.Errorf("%s: %w", w.test.describe(slot(i), c), err)
			}
			w.checked += int64(b.op.Bytes())
		}
		w.test.watch.recordProgress()
	}
	return nil
}
