package dapltest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/numa"
)

// A test is one end of a transaction or performance test.
type test struct {
	ia     *dapl.IA
	cmd    args.Command
	server bool
	watch  *watchdog
	peer   peer

	buffers        []buffer // the layout of each connection
	connMemory     int
	sharedMemory   int       // in mode P, where all connections use one buffer
	depth, entries int       // in mode P: see queueLength
	node           numa.Node // where the workers run, if it has room for them
	pz             *dapl.PZ
	workers        []*worker
	firstPort      dapl.Qualifier
	result         Result
}

// A peer is what the control connection tells about the other end.
type peer struct {
	addr  netip.Addr
	stock bool
	seed  uint64 // zero with stock
}

func newTest(ia *dapl.IA, cmd args.Command, server bool, watch *watchdog) *test {
	t := &test{ia: ia, cmd: cmd, server: server, watch: watch}
	if cmd.Mode == args.Performance {
		t.buffers, t.sharedMemory = layOut(cmd.Ops, server, 0)
		t.connMemory = messagesSize
		t.depth, t.entries = queueLength(cmd, ia.Attributes())
	} else {
		t.buffers, t.connMemory = layOut(cmd.AllOps(), server, messagesSize)
	}
	if node := numa.Of("/sys", ia.Attributes().Device); node.Processors() >= cmd.Threads {
		t.node = node
	}
	return t
}

// checkFits refuses a command that asks for more than an adapter can do.
func checkFits(cmd args.Command, attrs dapl.Attributes) error {
	for _, op := range cmd.Ops {
		if op.Segments > attrs.MaxSegments || int64(op.Bytes()) > attrs.MaxMessageSize {
			return causeErrorf(cause.Unsupported, "%s: %s takes at most %d segments and %d bytes in one transfer",
				op, attrs.Device, attrs.MaxSegments, attrs.MaxMessageSize)
		}
	}
	return nil
}

// prepare takes all that the test needs from the adapter. The caller closes the test even if it fails.
func (t *test) prepare(ctx context.Context) (err error) {
	if err := checkFits(t.cmd, t.ia.Attributes()); err != nil {
		return failed(cause.StageOpen, err)
	}
	if t.pz, err = t.ia.NewPZ(); err != nil {
		return failed(cause.StageOpen, err)
	}
	threads := max(t.cmd.Threads, 1)
	for range threads {
		t.workers = append(t.workers, &worker{test: t})
	}
	each := t.cmd.Connections() / threads
	return t.onAllWorkers(ctx, cause.StageOpen, func(ctx context.Context, i int, w *worker) error {
		return w.prepare(ctx, i*each, each)
	})
}

func (t *test) endpointConfig() dapl.EPConfig {
	config := dapl.EPConfig{PZ: t.pz, MaxRequests: 4, MaxRecvs: messageRecvs, RequestSegments: 1, RecvSegments: 1}
	for _, b := range t.buffers {
		switch {
		case b.initiator:
			config.RequestSegments = max(config.RequestSegments, b.op.Segments)
		case !b.isTarget():
			config.RecvSegments = max(config.RecvSegments, b.op.Segments)
			config.MaxRecvs++
		}
	}
	if t.cmd.Mode == args.Performance {
		attrs := t.ia.Attributes()
		config.ReadsIn, config.ReadsOut = min(attrs.MaxReadsIn, readsInFlight), min(attrs.MaxReadsOut, readsInFlight)
		if !t.server {
			config.MaxRequests = t.entries
		}
	}
	return config
}

// segmentSize is the length that op's segments have on the wire.
//
// Stock dapltest validates the target of RDMA as if the segments had kept their alignment on the
// way. Sending the padding along puts them where it looks.
func (t *test) segmentSize(op args.Op) int {
	if t.peer.stock && t.cmd.Validate && op.Kind != args.SendRecv && op.Segments > 1 {
		return aligned(op.Size)
	}
	return op.Size
}

// setPeer prepares the buffers and the first receives, now that the peer is known.
func (t *test) setPeer(ctx context.Context, p peer) error {
	t.peer = p
	return t.onAllWorkers(ctx, cause.StageOpen, func(_ context.Context, _ int, w *worker) error {
		for _, c := range w.conns {
			c.buildRequests(t)
		}
		if t.cmd.Mode == args.Performance {
			return w.preparePerformance()
		}
		return w.prepareTransaction()
	})
}

// run connects, moves the data and disconnects.
func (t *test) run(ctx context.Context) error {
	err := t.onAllWorkers(ctx, cause.StageExchange, func(ctx context.Context, _ int, w *worker) error { return w.connect(ctx) })
	if err != nil {
		return err
	}
	switch {
	case t.cmd.Mode == args.Transaction:
		err = t.transact(ctx)
	case t.server:
		err = t.onAllWorkers(ctx, cause.StageTransfer, func(ctx context.Context, _ int, w *worker) error { return w.serveTarget(ctx) })
	default:
		err = t.onAllWorkers(ctx, cause.StageTransfer, func(ctx context.Context, _ int, w *worker) error { return w.perform(ctx) })
	}
	if err != nil {
		return err
	}
	return timed(&t.result.Setup.Disconnect, func() error {
		return t.onAllWorkers(ctx, cause.StageDisconnect, func(ctx context.Context, _ int, w *worker) error { return w.disconnect(ctx) })
	})
}

// onAllWorkers runs one step on every worker in parallel, on the adapter's NUMA node, and returns
// the first failure.
func (t *test) onAllWorkers(ctx context.Context, stage cause.Stage, step func(context.Context, int, *worker) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, w := range t.workers {
		group.Go(func() error {
			defer w.interruptWhenDone(ctx)()
			return failed(stage, t.node.Run(func() error { return step(ctx, i, w) }))
		})
	}
	return group.Wait()
}

func (t *test) close() error {
	errs := make([]error, len(t.workers))
	var group sync.WaitGroup
	for i, w := range t.workers {
		group.Go(func() { errs[i] = errors.Join(w.stopListening(), w.Close()) })
	}
	group.Wait()
	if t.pz != nil {
		errs = append(errs, t.pz.Close())
	}
	return failed(cause.StageDisconnect, errors.Join(errs...))
}

// describe names a slot's work for a message, and its connection if that is known and not the only one.
func (t *test) describe(s slot, c *conn) string {
	var text string
	switch {
	case s == regionsOut || s == regionsIn:
		text = "the buffers' addresses"
	case s == startOut || s == startIn:
		text = "the start signal"
	case s == finishOut || s == finishIn:
		text = "the finish signal"
	case s == readBack:
		text = "the read that confirms the writes"
	case int(s) >= len(t.cmd.Ops):
		text = "a barrier of -V"
	default:
		text = fmt.Sprintf("operation %d (%s)", s+1, t.buffers[s].op)
	}
	if c != nil && t.cmd.Connections() > 1 {
		text += fmt.Sprintf(" on connection %d of %d", c.number+1, t.cmd.Connections())
	}
	return text
}
