package monitor

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

const (
	// maxAccepted leaves room for the connections of peers that left without disconnecting.
	maxAccepted = 128
	// acceptedLifetimes is when such a connection is closed. A healthy peer has replaced its own long before.
	acceptedLifetimes = 4
)

// A responder accepts the flows of peers. From then on the adapter answers their probes.
type responder struct {
	port     *port
	ia       *dapl.IA
	pz       *dapl.PZ
	requests *dapl.EVD
	endpoint monitorapi.Endpoint
	// target is the private data of an accept: where the zeros are that probes read.
	target []byte
}

// listen keeps the port's last endpoint if it can, so that peers go on without being told.
func (p *port) listen(ia *dapl.IA, pz *dapl.PZ) (*responder, error) {
	zeros, err := pz.Alloc(monitorapi.MaxProbeBytes, dapl.RemoteRead)
	if err != nil {
		return nil, err
	}
	r := &responder{port: p, ia: ia, pz: pz, endpoint: p.endpoint}
	if r.target, err = binary.Append(nil, binary.BigEndian, zeros.Remote(0)); err != nil {
		return nil, err
	}
	if r.requests, err = ia.NewEVD(maxAccepted, dapl.RequestEvents); err != nil {
		return nil, err
	}
	// With cm=socket a node's ports share one address, so each needs a qualifier of its own.
	last := max(p.endpoint.Address.Port(), p.firstQualifier) - p.firstQualifier
	for i := range uint16(monitorapi.MaxPorts) {
		address := netip.AddrPortFrom(ia.Attributes().Addr, p.firstQualifier+(last+i)%monitorapi.MaxPorts)
		if _, err = ia.Listen(dapl.Qualifier(address.Port()), r.requests); errors.Is(err, dapl.QualifierInUse) {
			continue
		}
		if address != r.endpoint.Address {
			r.endpoint = monitorapi.Endpoint{Address: address, Token: newToken()}
		}
		break
	}
	return r, err
}

func newToken() uint64 {
	var token [8]byte
	_, _ = rand.Read(token[:]) // documented never to fail
	return binary.BigEndian.Uint64(token[:])
}

// run returns only with an error, which is ctx's if that has ended.
func (r *responder) run(ctx context.Context) error {
	var accepted errgroup.Group
	accepted.SetLimit(maxAccepted)
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		stop()
		_ = accepted.Wait() // none fails
	}()
	for {
		event, err := r.requests.Wait(ctx)
		if err != nil {
			return err
		}
		var token uint64
		_, err = binary.Decode(event.CR.PrivateData(), binary.BigEndian, &token)
		if err != nil || token != r.endpoint.Token || !accepted.TryGo(func() error {
			r.hold(ctx, event.CR)
			return nil
		}) {
			_ = event.CR.Close() // the peer reports the refusal
		}
	}
}

// hold keeps one connection until the peer ends it.
func (r *responder) hold(ctx context.Context, request *dapl.CR) {
	defer request.Close()
	ep, err := r.port.newEP(r.ia, dapl.EPConfig{PZ: r.pz})
	if err != nil {
		r.port.tally.hinder(err)
		return
	}
	defer ep.Close()
	accepting, cancel := context.WithTimeout(ctx, 2*monitorapi.ConnectTimeout)
	defer cancel()
	if request.Accept(accepting, ep, r.target) != nil {
		return // the peer counts it
	}
	select {
	case <-ep.Done():
	case <-ctx.Done():
	case <-time.After(acceptedLifetimes * r.port.Lifetime):
	}
}

// newEP makes the smallest endpoint. A job that makes thousands at once keeps the adapter's firmware
// from others, which is no fault of the fabric.
func (p *port) newEP(ia *dapl.IA, config dapl.EPConfig) (*dapl.EP, error) {
	defer p.stalls.time()()
	config.MaxRequests, config.MaxRecvs, config.RequestSegments, config.RecvSegments, config.ReadsIn, config.ReadsOut = 1, 1, 1, 1, 1, 1
	return ia.NewEP(config)
}
