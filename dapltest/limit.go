package dapltest

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A Limit is how far one resource went in mode L.
type Limit struct {
	Resource args.Resource
	// Reached counts objects; or receives on one endpoint; or the bytes of the largest region.
	Reached int
	// Refusal is why there could be no more, or nil if the test stopped at its own maximum.
	Refusal error
}

// Exhaust takes as much of one resource as the adapter gives, up to the command's maximum and
// spread over its width of adapters, and frees it all. Running out is a result; getting none at
// all is a failure.
func Exhaust(ctx context.Context, open func() (*dapl.IA, error), cmd args.Command, resource args.Resource) (_ Limit, err error) {
	e := &exhaustion{open: open}
	defer func() { err = cmp.Or(err, failed(cause.StageDisconnect, e.Close())) }()
	for range cmd.Width {
		if err := e.addBench(); err != nil {
			return Limit{}, err
		}
	}
	limit := Limit{Resource: resource}
	switch resource {
	case args.LimitRecvs:
		limit.Reached, limit.Refusal = e.postRecvs(ctx, cmd.Maximum)
	case args.LimitLMRSize:
		limit.Reached, limit.Refusal = e.growRegion(ctx)
	case args.LimitIA:
		limit.Reached, limit.Refusal = repeat(ctx, cmd.Maximum, func(int) error { return e.own(open()) })
	default:
		limit.Reached, limit.Refusal = repeat(ctx, cmd.Maximum, func(i int) error {
			return e.create(resource, e.benches[i%len(e.benches)])
		})
	}
	if limit.Reached == 0 || ctx.Err() != nil {
		return Limit{}, failed(cause.StageOpen, fmt.Errorf("%s: %w", resource, reason(ctx, cmp.Or(ctx.Err(), limit.Refusal))))
	}
	return limit, nil
}

// repeat counts how often do succeeds.
func repeat(ctx context.Context, most int, do func(i int) error) (int, error) {
	for i := range most {
		if err := cmp.Or(do(i), ctx.Err()); err != nil {
			return i, err
		}
	}
	return most, nil
}

// An exhaustion owns what one limit test has made.
type exhaustion struct {
	owned
	open    func() (*dapl.IA, error)
	benches []bench
}

// A bench is an adapter with the objects that others are made on.
type bench struct {
	ia                    *dapl.IA
	pz                    *dapl.PZ
	completions, requests *dapl.EVD
}

const smallRegion = 4096

func (e *exhaustion) addBench() (err error) {
	var b bench
	if b.ia, err = e.open(); e.own(b.ia, err) != nil {
		return OpenFailure(err)
	}
	if b.pz, err = b.ia.NewPZ(); e.own(b.pz, err) != nil {
		return failed(cause.StageOpen, err)
	}
	if b.completions, err = b.ia.NewEVD(16, dapl.CompletionEvents); e.own(b.completions, err) != nil {
		return failed(cause.StageOpen, err)
	}
	if b.requests, err = b.ia.NewEVD(16, dapl.RequestEvents); e.own(b.requests, err) != nil {
		return failed(cause.StageOpen, err)
	}
	e.benches = append(e.benches, b)
	return nil
}

func (e *exhaustion) create(resource args.Resource, b bench) error {
	switch resource {
	case args.LimitPZ:
		return e.own(b.ia.NewPZ())
	case args.LimitCNO:
		return e.own(b.ia.NewCNO())
	case args.LimitEVD:
		return e.own(b.ia.NewEVD(16, dapl.CompletionEvents))
	case args.LimitPSP:
		return e.own(b.ia.Listen(0, b.requests))
	case args.LimitLMR:
		return e.own(b.pz.Alloc(smallRegion, dapl.FullAccess))
	case args.LimitEP, args.LimitRSP:
		ep, err := b.ia.NewEP(dapl.EPConfig{PZ: b.pz, RequestEVD: b.completions, RecvEVD: b.completions})
		if e.own(ep, err) != nil || resource == args.LimitEP {
			return err
		}
		return e.own(b.ia.ListenReserved(0, b.requests, ep))
	default:
		return faultf(cause.Unsupported, "there is no such limit test")
	}
}

// postRecvs fills the deepest receive queue that the adapter offers.
func (e *exhaustion) postRecvs(ctx context.Context, most int) (int, error) {
	b := e.benches[0]
	attrs := b.ia.Attributes()
	depth := min(most, attrs.MaxRecvs, attrs.MaxEVDLength)
	evd, err := b.ia.NewEVD(depth, dapl.CompletionEvents)
	if e.own(evd, err) != nil {
		return 0, err
	}
	memory, err := b.pz.Alloc(smallRegion, dapl.LocalWrite)
	if e.own(memory, err) != nil {
		return 0, err
	}
	ep, err := b.ia.NewEP(dapl.EPConfig{PZ: b.pz, RecvEVD: evd, MaxRecvs: depth})
	if e.own(ep, err) != nil {
		return 0, err
	}
	recv := dapl.Recv{Segments: []dapl.Segment{memory.Segment(0, smallRegion)}}
	return repeat(ctx, most, func(int) error {
		_, err := ep.PostRecv(recv)
		return err
	})
}

// growRegion doubles a region, but leaves most of the machine's memory alone.
func (e *exhaustion) growRegion(ctx context.Context) (largest int, _ error) {
	memory := make([]byte, min(args.MaxTransfer, memorySize()/8))
	for size := smallRegion; size <= len(memory) && ctx.Err() == nil; size *= 2 {
		region, err := e.benches[0].pz.Register(memory[:size], dapl.FullAccess)
		if err == nil {
			err = region.Close()
		}
		if err != nil {
			return largest, err
		}
		largest = size
	}
	return largest, nil
}
