package monitor

import (
	"context"
	"log/slog"
	"net"
	"sync"

	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// An agent carries out the latest assignment, also while no operator is connected.
type agent struct {
	log            *slog.Logger
	firstQualifier uint16
	stalls         stallMeter
	running        sync.WaitGroup

	mu    sync.Mutex
	ports map[monitorapi.Settings]*port
	// caller is the latest connection. An earlier one is that of a former leader.
	caller *runnerapi.Conn
}

func serve(ctx context.Context, acceptor runnerapi.Acceptor, listener net.Listener, firstQualifier uint16) error {
	a := &agent{log: acceptor.Log, firstQualifier: firstQualifier}
	defer a.running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a.running.Go(func() { a.stalls.run(ctx) })
	return acceptor.Serve(ctx, listener, func(_ context.Context, conn *runnerapi.Conn) { a.answer(ctx, conn) })
}

// answer serves the operator until conn ends. The work that it starts lasts as long as ctx.
func (a *agent) answer(ctx context.Context, conn *runnerapi.Conn) {
	a.mu.Lock()
	if a.caller != nil {
		a.caller.Abort()
	}
	a.caller = conn
	a.mu.Unlock()
	for {
		var request monitorapi.Request
		if conn.Receive(&request) != nil {
			return
		}
		if request.Assign != nil {
			a.assign(ctx, request.Assign.Ports)
		}
		if request.Report && conn.Send(a.report()) != nil {
			return
		}
	}
}

func (a *agent) assign(ctx context.Context, assigned []monitorapi.Port) {
	a.mu.Lock()
	defer a.mu.Unlock()
	ports := map[monitorapi.Settings]*port{}
	for _, next := range assigned {
		p := a.ports[next.Settings]
		delete(a.ports, next.Settings)
		if p == nil {
			p = a.startPort(ctx, next.Settings)
		}
		p.setFlows(next.Flows)
		ports[next.Settings] = p
	}
	for _, unwanted := range a.ports {
		unwanted.stop()
	}
	a.ports = ports
}

func (a *agent) startPort(ctx context.Context, settings monitorapi.Settings) *port {
	ctx, stop := context.WithCancel(ctx)
	p := &port{
		Settings: settings, log: a.log.With("port", settings.IAParams), firstQualifier: a.firstQualifier, stalls: &a.stalls,
		stop: stop, flowsChanged: make(chan struct{}, 1),
	}
	a.running.Go(func() { p.run(ctx) })
	return p
}

func (a *agent) report() monitorapi.Report {
	a.mu.Lock()
	defer a.mu.Unlock()
	var report monitorapi.Report
	for _, p := range a.ports {
		report.Ports = append(report.Ports, p.tally.take(p.Slot))
	}
	report.Stall, report.SlowestCall = a.stalls.take()
	return report
}
