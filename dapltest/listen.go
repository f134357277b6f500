package dapltest

import (
	"context"
	"errors"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// A servicePoint is a [dapl.PSP] or a [dapl.RSP].
type servicePoint interface {
	Err() error
	Close() error
}

// awaitRequest returns the next connection request on requests, or why sp cannot take one that is
// waiting. The peer sees only a timeout then, so this end has to name the cause.
func awaitRequest(ctx context.Context, requests *dapl.EVD, sp servicePoint) (*dapl.CR, error) {
	const interval = 500 * time.Millisecond
	for {
		waiting, cancel := context.WithTimeout(ctx, interval)
		e, err := requests.Wait(waiting)
		cancel()
		switch {
		case err == nil:
			return e.CR, nil
		case ctx.Err() != nil:
			return nil, contextCause(ctx, ctx.Err())
		case !errors.Is(err, context.DeadlineExceeded):
			return nil, err
		}
		if err := sp.Err(); err != nil {
			return nil, err
		}
	}
}

// connsPerPort is how many connections go to one port. Between our own ends a thread's connections
// share one, so that many tests fit on one address. Stock dapltest and RSPs need a port for each.
func (t *test) connsPerPort() int {
	if t.peer.stock || t.cmd.RSP {
		return 1
	}
	return t.cmd.Endpoints
}

func (t *test) portOf(c *conn) dapl.Qualifier {
	return t.firstPort + dapl.Qualifier(c.number/t.connsPerPort())
}

// listen opens the ports of the worker's connections.
func (w *worker) listen() (err error) {
	t := w.test
	if w.requests == nil {
		w.requests, err = t.ia.NewEVD(2*len(w.conns)+8, dapl.RequestEvents)
		if err = w.track(w.requests, err); err != nil {
			return err
		}
	}
	for i := 0; i < len(w.conns); i += t.connsPerPort() {
		var sp servicePoint
		if c := w.conns[i]; t.cmd.RSP {
			sp, err = t.ia.ListenReserved(t.portOf(c), w.requests, c.ep)
		} else {
			sp, err = t.ia.Listen(t.portOf(c), w.requests)
		}
		if err != nil {
			return err
		}
		w.listeners = append(w.listeners, sp)
		t.watch.recordProgress()
	}
	return nil
}

func (w *worker) stopListening() error {
	var errs []error
	for _, sp := range w.listeners {
		errs = append(errs, sp.Close())
	}
	w.listeners = nil
	return errors.Join(errs...)
}
