package dapltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// An Observer follows a client's run. Any field may be nil, and none is called after [Run] returns.
type Observer struct {
	// Progress gets the fraction of the transfers that is done, a few times a second.
	Progress func(done float64)
	// Step gets each step as it begins, for debugging.
	Step func(text string)
	// Notice gets what the user should know even if the test passes.
	Notice func(text string)
}

func notify(to func(string), format string, values ...any) {
	if to != nil {
		to(fmt.Sprintf(format, values...))
	}
}

// Run runs a command of mode T, P or Q against the server that it names, and frees all that it
// made on ia. The command's adapter name is only passed on to the server.
func Run(ctx context.Context, ia *dapl.IA, cmd args.Command, observer Observer) (*Result, error) {
	const attempts = 32 // the race happens in most attempts when both ends share a processor
	if cmd.QoS != args.BestEffort {
		notify(observer.Notice, "-R %s has no effect: the traffic class comes from tos= or sl= in the adapter's dat.conf entry", cmd.QoS)
	}
	for attempt := 1; ; attempt++ {
		c := &client{ia: ia, cmd: cmd, observer: observer}
		result, err := c.run(ctx)
		if err == nil {
			return result, nil
		}
		if attempt == attempts || !c.hitSIWStartRace(err) {
			return nil, withEnds(describeEnd(ia), fmt.Sprintf("%s port %d", cmd.Server, cmd.Port), err)
		}
		notify(observer.Notice, "starting again: the stock server's first message collided with the iWARP handshake")
	}
}

func describeEnd(ia *dapl.IA) string {
	attrs := ia.Attributes()
	return fmt.Sprintf("%v (%s)", attrs.Addr, attrs.Device)
}

// A client is one attempt at a command.
type client struct {
	ia       *dapl.IA
	cmd      args.Command
	observer Observer
	test     *test
}

// hitSIWStartRace recognises a failure of mode P on iWARP. A stock server sends as soon as it has
// accepted, and Linux's siw resets a connection on which it reads that together with the MPA reply.
func (c *client) hitSIWStartRace(err error) bool {
	return c.cmd.Mode == args.Performance && c.test != nil && c.test.peer.stock && c.ia.Attributes().Transport == "iwarp" &&
		asFailure(cause.StageOpen, err).Stage == cause.StageConnect && errors.Is(err, syscall.EINVAL)
}

func (c *client) run(ctx context.Context) (_ *Result, err error) {
	if c.cmd.Mode == args.Server || c.cmd.Mode == args.Limit {
		return nil, causeErrorf(cause.Unsupported, "-T %s is not a client's mode", c.cmd.Mode)
	}
	if err := c.cmd.Check(); err != nil {
		return nil, causeErrorf(cause.Unsupported, "%v", err)
	}
	ctx, watch := watch(ctx, c.cmd.Timeout)
	defer watch.stop()
	t := newTest(c.ia, c.cmd, false, watch)
	c.test = t
	defer func() { err = cmp.Or(err, t.close()) }()

	var addr netip.Addr
	err = timed(&t.result.Setup.Resolve, func() (err error) {
		addr, err = resolve(ctx, c.cmd.Server, c.ia.Attributes().Addr)
		return err
	})
	if err != nil {
		return nil, failed(cause.StageResolve, err)
	}
	t.result.Server = netip.AddrPortFrom(addr, uint16(c.cmd.Port))
	// Preparing first means that a lack of memory here leaves no stock server waiting forever.
	if c.cmd.Mode != args.Quit {
		notify(c.observer.Step, "preparing the endpoints (%d, with %d bytes in all)", c.cmd.Connections(), t.usage().memory)
		if err := timed(&t.result.Setup.Prepare, func() error { return t.prepare(ctx) }); err != nil {
			return nil, err
		}
	}
	if err := c.request(ctx, addr); err != nil {
		return nil, err
	}
	if length := t.result.OperationBytes; c.cmd.Mode == args.Performance && length < c.cmd.Ops[0].Bytes() {
		notify(c.observer.Notice, "the path is slow or loses packets, so operations were shortened to %d bytes to end on time", length)
	}
	return t.summary(), nil
}

// request sends the command to the server and runs the test.
func (c *client) request(ctx context.Context, addr netip.Addr) (err error) {
	t := c.test
	control, err := newControl(c.ia, 1)
	if err != nil {
		return failed(cause.StageOpen, err)
	}
	defer func() { err = cmp.Or(err, failed(cause.StageDisconnect, control.Close())) }()

	var p peer
	var reply wire.Reply
	err = timed(&t.result.Setup.Control, func() (err error) {
		if p, err = c.connect(ctx, control, addr); err == nil {
			reply, err = c.sendCommand(ctx, control, p)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() { control.disconnect(ctx, err, p.stock && c.cmd.Mode == args.Quit) }()
	t.firstPort = dapl.Qualifier(reply.FirstPort)
	switch {
	case c.cmd.Mode == args.Quit:
		t.peer = p
		return nil
	case p.stock:
		return c.runTest(ctx, p)
	}
	r := peerReporter{control: control, watch: t.watch, peer: "server"}
	return r.supervise(ctx, max(reply.Timeout/reportsPerTimeout, time.Millisecond), func() error { return c.runTest(ctx, p) })
}

// connect makes the control connection, whose handshake shows whether the server is stock.
func (c *client) connect(ctx context.Context, control *controlConn, addr netip.Addr) (peer, error) {
	t := c.test
	notify(c.observer.Step, "connecting to %v port %d", addr, c.cmd.Port)
	if err := dial(ctx, control.ep, addr, dapl.Qualifier(c.cmd.Port), []byte(wire.Magic)); err != nil {
		return peer{}, err
	}
	t.watch.recordProgress()
	if wire.HasMagic(control.ep.PeerPrivateData()) {
		return peer{addr: addr, seed: rand.Uint64() | 1}, nil
	}
	if t.cmd.Mode == args.Performance && t.cmd.Endpoints > 1 {
		notify(c.observer.Notice, "a stock server takes one connection in mode P, so --endpoints %d has no effect", t.cmd.Endpoints)
		t.cmd.Endpoints, t.workers[0].conns = 1, t.workers[0].conns[:1]
	}
	return peer{addr: addr, stock: true}, nil
}

func (c *client) sendCommand(ctx context.Context, control *controlConn, p peer) (reply wire.Reply, err error) {
	t := c.test
	notify(c.observer.Step, "sending the command")
	receive, decode := control.receive, wire.DecodeReply
	if p.stock {
		receive, decode = control.receiveStock, wire.DecodeStockReply
		info, command := wire.EncodeStockRequest(t.cmd)
		err = control.send(ctx, info, command)
	} else {
		err = control.send(ctx, wire.Request{Command: t.cmd, Seed: p.seed}.Encode())
	}
	// A stock server disconnects once it has answered, which can overtake its acknowledgements.
	if err != nil && CauseOf(err) != cause.PeerLost {
		return reply, failed(cause.StageExchange, fmt.Errorf("send the command: %w", err))
	}
	message, err := receive(ctx)
	if err != nil {
		return reply, failed(cause.StageExchange, fmt.Errorf("wait for the answer to the command: %w", err))
	}
	t.watch.recordProgress()
	switch reply, err = decode(message); {
	case err != nil:
		return reply, failed(cause.StageExchange, causeErrorf(cause.Protocol, "%v", err))
	case reply.Refusal != nil:
		return reply, reportedFailure("server", *reply.Refusal)
	}
	return reply, nil
}

func (c *client) runTest(ctx context.Context, p peer) error {
	t := c.test
	notify(c.observer.Step, "running the test from port %d (stock server: %v)", t.firstPort, p.stock)
	if c.observer.Progress != nil {
		ctx, stop := context.WithCancel(ctx)
		var progress sync.WaitGroup
		progress.Go(func() { every(ctx, 250*time.Millisecond, func() { c.observer.Progress(t.progress()) }) })
		defer progress.Wait()
		defer stop()
	}
	if err := t.setPeer(ctx, p); err != nil {
		return err
	}
	return t.run(ctx)
}
