package monitor

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

// A flow probes one peer, over one connection at a time. Each connection has new port and queue pair numbers,
// from which switches choose its path. It is replaced after its lifetime, to cover all paths, and after a
// loss: one bad path then costs a flow one probe, while a bad port goes on losing them.
type flow struct {
	monitorapi.Flow

	port        *port
	ia          *dapl.IA
	pz          *dapl.PZ
	completions *dapl.EVD
	sink        *dapl.LMR

	// ep is nil without a connection.
	ep     *dapl.EP
	target dapl.Remote
	// stuck is set from a late probe until that is answered, or there is a new connection.
	stuck bool
	// connected is when the last attempt to connect began, and expires when ep is to be replaced.
	connected, expires time.Time
	// answered is set once a probe has been answered since connected.
	answered bool
}

// run returns an error only if the port is of no more use.
func (f *flow) run(ctx context.Context) (err error) {
	if f.completions, err = f.ia.NewEVD(2, dapl.CompletionEvents); err != nil {
		return err
	}
	defer f.completions.Close()
	if f.sink, err = f.pz.Alloc(f.Bytes, dapl.RemoteWrite); err != nil { // which iWARP asks of a read
		return err
	}
	defer f.sink.Close()
	defer f.disconnect()
	for {
		if f.works() {
			f.probe(ctx)
		}
		if f.dueToConnect() {
			f.connect(ctx)
		}
		if !sleep(ctx, untilNext(monitorapi.ProbeInterval)) {
			return nil
		}
	}
}

// works reports whether there is a connection that can take a probe. One that was stuck does again once the adapter has resent its last.
func (f *flow) works() bool {
	if f.stuck && f.ep != nil {
		var events [1]dapl.Event
		if done, _ := f.completions.Poll(events[:]); done == 1 && events[0].Status == dapl.Success {
			f.stuck = false
		} else if done == 1 {
			f.disconnect()
		}
	}
	return f.ep != nil && !f.stuck
}

func (f *flow) dueToConnect() bool {
	if f.ep != nil && time.Now().Before(f.expires) {
		return false
	}
	return f.answered || time.Since(f.connected) >= monitorapi.ConnectTimeout
}

// probe counts a read as late only if it has seen it incomplete after the deadline. An agent that
// is kept from the processor looks later, and finds it done.
func (f *flow) probe(ctx context.Context) {
	start := time.Now()
	if _, err := f.ep.Post(dapl.Request{Op: dapl.RDMARead, Segments: []dapl.Segment{f.sink.Segment(0, f.Bytes)}, Remote: f.target}); err != nil {
		f.disconnect() // some drivers refuse work once the peer has closed the connection
		return
	}
	waiting, cancel := context.WithTimeout(ctx, f.port.LateAfter)
	defer cancel()
	var events [1]dapl.Event
	done, err := f.completions.WaitBatch(waiting, 1, events[:])
	if errors.Is(err, dapl.TimeoutExpired) {
		done, err = f.completions.Poll(events[:])
	}
	switch {
	case done == 1 && events[0].Status == dapl.Success:
		f.port.tally.answered(f.ID, time.Since(start))
		f.answered = true
	case done == 0 && err == nil:
		f.port.tally.late(f.ID)
		f.stuck, f.expires = true, time.Time{}
	default: // the peer has closed the connection, or the agent is stopping
		f.disconnect()
	}
}

// connect keeps the old connection until it has another. A busy host may be slow to accept, so a
// failure counts only if the old one does not work either.
func (f *flow) connect(ctx context.Context) {
	f.connected, f.answered = time.Now(), false
	ep, target, err := f.dial(ctx)
	switch {
	case err == nil:
		f.disconnect()
		// Flows that began together do not stay together.
		f.ep, f.target, f.stuck, f.expires = ep, target, false, time.Now().Add(f.port.Lifetime*3/4+rand.N(f.port.Lifetime/2+1))
	case f.works():
		f.expires = time.Now().Add(f.port.Lifetime / 4)
	case ctx.Err() != nil:
	case dapltest.CauseOf(err).Class() == cause.Fabric:
		f.port.tally.unconnected(f.ID, f.stuck)
	default:
		f.port.tally.hinder(err)
	}
}

func (f *flow) dial(ctx context.Context) (*dapl.EP, dapl.Remote, error) {
	var target dapl.Remote
	ep, err := f.port.newEP(f.ia, dapl.EPConfig{PZ: f.pz, RequestEVD: f.completions})
	if err != nil {
		return nil, target, err
	}
	ctx, cancel := context.WithTimeout(ctx, monitorapi.ConnectTimeout)
	defer cancel()
	reply, err := ep.Connect(ctx, f.Peer.Address.Addr(), dapl.Qualifier(f.Peer.Address.Port()), binary.BigEndian.AppendUint64(nil, f.Peer.Token))
	if err == nil {
		if _, err = binary.Decode(reply, binary.BigEndian, &target); err == nil {
			return ep, target, nil
		}
		err = fmt.Errorf("%v accepted, but is not a monitor: %w", f.Peer.Address, err)
	}
	_ = ep.Close() // the first error says more
	return nil, target, err
}

// disconnect also drops a completion that came too late, which the next connection must not take for its own.
func (f *flow) disconnect() {
	if f.ep == nil {
		return
	}
	_ = f.ep.Close() // a device that has failed says so in an event
	f.ep = nil
	_, _ = f.completions.Poll(make([]dapl.Event, 2))
}
