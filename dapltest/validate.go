package dapltest

import (
	"fmt"

	"github.com/kubedapl/kubedapl/dapltest/args"
)

// checkpoint is the operation after which the peer stands still: the first of -V's barriers for
// the client, and the second for the server.
func (t *test) checkpoint() int {
	if t.server {
		return len(t.cmd.Ops) + 1
	}
	return len(t.cmd.Ops)
}

// holders lists one link for each set of buffers.
func (w *worker) holders() []*link {
	if w.test.cmd.Mode == args.Performance {
		return w.links[:1]
	}
	return w.links
}

// fill writes a round's pattern into the buffers that data arrives in, or those that it comes from.
func (w *worker) fill(round byte, sinks bool) {
	for _, l := range w.holders() {
		for i := range w.test.cmd.Ops {
			if b := &l.buffers[i]; b.isSink() == sinks {
				b.fill(l.data.Bytes(), round)
			}
		}
		w.test.watch.moved()
	}
}

// validate checks that a round's pattern has arrived wherever it should.
func (w *worker) validate(round byte) error {
	for _, l := range w.holders() {
		for i := range w.test.cmd.Ops {
			b := &l.buffers[i]
			if !b.isSink() {
				continue
			}
			if err := b.check(l.data.Bytes(), round); err != nil {
				if l.data != l.memory {
					l = nil // any connection may have been the last to use it
				}
				return fmt.Errorf("%s: %w", w.test.describe(slot(i), l), err)
			}
			w.checked += int64(b.op.Bytes())
		}
		w.test.watch.moved()
	}
	return nil
}
