package monitor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

const (
	// openRetry is the pause after a port has failed to open.
	openRetry = 2 * time.Second
	// An open port keeps the address, LID and GID that it had, and is silent if they change. So a silent
	// port is opened again, well before the operator would blame it.
	reopenAfter    = 4 * time.Second
	reopenInterval = time.Minute
)

var errSilent = errors.New("no probe is answered")

// A port keeps one RDMA port open, and runs its flows.
type port struct {
	monitorapi.Settings

	log            *slog.Logger
	firstQualifier uint16
	stalls         *stallMeter
	stop           context.CancelFunc
	tally          tally

	flows        atomic.Pointer[[]monitorapi.Flow]
	flowsChanged chan struct{}

	// These belong to run.
	endpoint monitorapi.Endpoint
	reopened time.Time
}

func (p *port) setFlows(flows []monitorapi.Flow) {
	p.flows.Store(&flows)
	select {
	case p.flowsChanged <- struct{}{}:
	default:
	}
}

func (p *port) run(ctx context.Context) {
	var logged string
	for {
		err := p.use(ctx)
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errSilent) {
			p.reopened = time.Now()
			continue
		}
		if err.Error() != logged {
			p.log.Warn("cannot probe from a port", "error", err)
			logged = err.Error()
		}
		p.endpoint = monitorapi.Endpoint{}
		p.tally.setEndpoint(p.endpoint)
		p.tally.hinder(err)
		sleep(ctx, openRetry)
	}
}

// use opens the port, and returns why it could not go on. It holds no device that has failed or whose link is down.
func (p *port) use(ctx context.Context) error {
	ia, err := provider.OpenEntry(datconf.NewEntry("monitor", datconf.Go, p.IAParams))
	if err != nil {
		return err
	}
	defer ia.Close()
	pz, err := ia.NewPZ()
	if err != nil {
		return err
	}
	responder, err := p.listen(ia, pz)
	if err != nil {
		return err
	}
	p.endpoint = responder.endpoint
	p.tally.setEndpoint(p.endpoint)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancelCause(ctx)
	running.Go(func() { end(responder.run(ctx)) })
	running.Go(func() { end(awaitFailure(ctx, ia)) })
	flows := map[monitorapi.Flow]context.CancelFunc{}
	for ctx.Err() == nil {
		p.followFlows(ctx, flows, func(ctx context.Context, spec monitorapi.Flow) {
			running.Go(func() {
				if err := (&flow{Flow: spec, port: p, ia: ia, pz: pz}).run(ctx); err != nil {
					end(err)
				}
			})
		})
		select {
		case <-ctx.Done():
		case <-p.flowsChanged:
		case <-time.After(untilNext(2 * monitorapi.ProbeInterval)):
			if p.tally.silentFor(reopenAfter) && time.Since(p.reopened) > reopenInterval {
				end(errSilent)
			}
		}
	}
	end(nil)
	return context.Cause(ctx)
}

// followFlows starts the flows that have been assigned, and stops those that no longer are.
func (p *port) followFlows(ctx context.Context, running map[monitorapi.Flow]context.CancelFunc, start func(context.Context, monitorapi.Flow)) {
	var assigned []monitorapi.Flow
	if flows := p.flows.Load(); flows != nil {
		assigned = *flows
	}
	for spec, stop := range running {
		if !slices.Contains(assigned, spec) {
			stop()
			delete(running, spec)
		}
	}
	for _, spec := range assigned {
		if running[spec] == nil {
			flowCtx, stop := context.WithCancel(ctx)
			running[spec] = stop
			start(flowCtx, spec)
		}
	}
}

// awaitFailure returns when the link goes down or the device fails.
func awaitFailure(ctx context.Context, ia *dapl.IA) error {
	for {
		event, err := ia.AsyncEVD().Wait(ctx)
		if err != nil {
			return err
		}
		if event.Kind == dapl.PortDown || event.Kind == dapl.IAFailed {
			return event.Err
		}
	}
}
