package dapl

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// handshakeTimeout bounds a connect or accept that was given no other limit.
const handshakeTimeout = time.Minute

// A Qualifier tells the service points of one address apart, as a port does.
type Qualifier uint64

// Connect connects to a service point and returns the private data with which
// it accepted. It gives up at ctx's deadline, or after a minute without one.
// The [*Error] of a failed attempt names its connection event; after it the EP
// is disconnected, and needs [EP.Reset] before the next.
func (ep *EP) Connect(ctx context.Context, addr netip.Addr, q Qualifier, privateData []byte) ([]byte, error) {
	c, err := ep.startConnect(addr, q, privateData, timeoutOf(ctx))
	if err != nil {
		return nil, err
	}
	if err := c.await(ctx); err != nil {
		return nil, err
	}
	return ep.PeerPrivateData(), nil
}

// StartConnect is [EP.Connect] without the wait: the outcome is an event on
// the ConnEVD. A timeout of zero is a minute.
func (ep *EP) StartConnect(addr netip.Addr, q Qualifier, privateData []byte, timeout time.Duration) error {
	_, err := ep.startConnect(addr, q, privateData, timeout)
	return err
}

func (ep *EP) startConnect(addr netip.Addr, q Qualifier, privateData []byte, timeout time.Duration) (*connection, error) {
	addr = addr.Unmap()
	op := operation{ep.ia, StageResolve, describeConnect(ep.ia, addr, q)}
	if !isUnicast(addr) {
		return nil, op.fail(InvalidAddress, errors.New("no host can have that address; pass the address of the peer's IA"))
	}
	op.stage = StageConnect
	if err := op.inRange("the size of the private data", len(privateData), 0, ep.ia.attrs.MaxConnectData); err != nil {
		return nil, err
	}

	ep.mu.Lock()
	defer ep.mu.Unlock()
	if err := ep.checkState(op, StateUnconnected); err != nil {
		return nil, err
	}
	c := ep.conn.Load()
	if err := c.qp.Connect(addr, uint64(q), privateData); err != nil {
		op.stage = StageResolve
		return nil, op.wrap(err)
	}
	ep.state, c.peer, c.qualifier = StateConnecting, addr, q
	c.startHandshakeTimer(timeout)
	return c, nil
}

func describeConnect(ia *IA, addr netip.Addr, q Qualifier) string {
	return fmt.Sprintf("connect from %v to %v port %d", ia.attrs.Addr, addr, q)
}

// reserved holds the IPv4 broadcast address, and is where uninitialised
// memory tends to point.
var reserved = netip.MustParsePrefix("240.0.0.0/4")

func isUnicast(addr netip.Addr) bool {
	return addr.IsValid() && !addr.IsUnspecified() && !addr.IsMulticast() && !reserved.Contains(addr)
}

func timeoutOf(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return max(time.Until(deadline), time.Nanosecond)
	}
	return 0
}

// startHandshakeTimer needs ep.mu.
func (c *connection) startHandshakeTimer(timeout time.Duration) {
	if timeout <= 0 {
		timeout = handshakeTimeout
	}
	c.timer = time.AfterFunc(timeout, contain.Func(func() {
		c.abortHandshake(fmt.Errorf("no answer within %v; check both links, and that the peer is running: %w",
			timeout.Round(time.Millisecond), context.DeadlineExceeded))
	}))
}

// abortHandshake ends a handshake that is still under way.
func (c *connection) abortHandshake(why error) {
	ep := c.ep
	ep.mu.Lock()
	defer ep.mu.Unlock()
	if !c.ended && (ep.state == StateConnecting || ep.state == StateAccepting) {
		c.handshakeErr = why
		c.abort()
	}
}

// await returns when the handshake has ended, and says how.
func (c *connection) await(ctx context.Context) error {
	defer context.AfterFunc(ctx, contain.Func(func() {
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) { // the handshake timer handles deadlines
			c.abortHandshake(ctx.Err())
		}
	}))()
	select {
	case <-c.established:
	case <-c.done:
	}
	if c.wasEstablished() {
		return nil
	}
	if err := c.outcome(); err != nil {
		return err
	}
	err := c.operation(StageConnect).fail(Aborted, errors.New("the attempt was abandoned"))
	err.Event = Disconnected
	return err
}

func (c *connection) wasEstablished() bool {
	select {
	case <-c.established:
		return true
	default:
		return false
	}
}
