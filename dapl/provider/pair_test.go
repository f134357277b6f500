//go:build rdma

package provider_test

import (
	"context"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// testTimeout suits an emulated guest on a busy machine.
const testTimeout = 2 * time.Minute

var everyCM = []string{"rxe0 1 cm=rdma", "rxe0 1 cm=socket", "siw0 1"}

// An endpoint is an EP with what it needs to move one small message.
type endpoint struct {
	*dapl.EP
	t                   *testing.T
	ctx                 context.Context
	ia                  *dapl.IA
	completions, events *dapl.EVD
	buf                 *dapl.LMR
}

func newEndpoint(t *testing.T, ia *dapl.IA) *endpoint {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	e := &endpoint{t: t, ctx: ctx, ia: ia}
	pz, err := ia.NewPZ()
	must(t, err)
	e.buf, err = pz.Alloc(8, dapl.FullAccess)
	must(t, err)
	e.completions, err = ia.NewEVD(256, dapl.CompletionEvents)
	must(t, err)
	e.events, err = ia.NewEVD(4, dapl.ConnectionEvents|dapl.RequestEvents)
	must(t, err)
	e.EP, err = ia.NewEP(dapl.EPConfig{PZ: pz, RequestEVD: e.completions, RecvEVD: e.completions, ConnEVD: e.events, MaxRequests: 128})
	must(t, err)
	return e
}

func (e *endpoint) want(evd *dapl.EVD, kind dapl.EventKind) dapl.Event {
	e.t.Helper()
	event, err := evd.Wait(e.ctx)
	must(e.t, err)
	if event.Kind != kind || event.Status != dapl.Success {
		e.t.Fatalf("got %+v, want %v; the connection's error is %v", event, kind, e.Err())
	}
	return event
}

func (e *endpoint) listen() *dapl.PSP {
	e.t.Helper()
	psp, err := e.ia.Listen(0, e.events)
	must(e.t, err)
	return psp
}

// startConnecting leaves both ends to wait for Established.
func startConnecting(client, server *endpoint, psp *dapl.PSP) {
	client.t.Helper()
	must(client.t, client.StartConnect(server.ia.Attributes().Addr, psp.Qualifier(), nil, testTimeout))
	must(client.t, server.want(server.events, dapl.ConnectionRequest).CR.StartAccept(server.EP, nil))
}

// connectAndSend connects, and makes first send a message as soon as it may.
func connectAndSend(client, server, first *endpoint, psp *dapl.PSP) {
	t, second := client.t, client
	t.Helper()
	if first == client {
		second = server
	}
	copy(first.buf.Bytes(), "greeting")
	clear(second.buf.Bytes())
	_, err := second.PostRecv(dapl.Recv{Segments: []dapl.Segment{second.buf.Segment(0, 8)}})
	must(t, err)

	startConnecting(client, server, psp)
	first.want(first.events, dapl.Established)
	_, err = first.Post(dapl.Request{Op: dapl.Send, Segments: []dapl.Segment{first.buf.Segment(0, 8)}})
	must(t, err)
	second.want(second.events, dapl.Established)
	first.want(first.completions, dapl.Completion)
	second.want(second.completions, dapl.Completion)
	if got := string(second.buf.Bytes()); got != "greeting" {
		t.Fatalf("received %q", got)
	}
}

func connectedPair(t *testing.T, clientIA, serverIA *dapl.IA) (client, server *endpoint) {
	t.Helper()
	client, server = newEndpoint(t, clientIA), newEndpoint(t, serverIA)
	connectAndSend(client, server, client, server.listen())
	return client, server
}
