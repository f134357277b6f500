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
	// Reached counts objects; or receives on one endpoint; or the bytes of the largest region.
	Reached int
	// Refusal is why there could be no more, or nil if the test stopped at its own maximum.
	Refusal error
}

// FindLimit takes as much of one resource as the adapter gives, up to the command's maximum and
// spread over its width of adapters, and frees it all. Running out is a result; getting none at
// all is a failure.
func FindLimit(ctx context.Context, open func() (*dapl.IA, error), cmd args.Command, resource args.Resource) (_ Limit, err error) {
	t := &limitTest{open: open}
	defer func() { err = cmp.Or(err, failed(cause.StageDisconnect, t.Close())) }()
	for range cmd.Width {
		if err := t.addAdapter(); err != nil {
			return Limit{}, err
		}
	}
	var limit Limit
	switch resource {
	case args.LimitRecvs:
		limit.Reached, limit.Refusal = t.postRecvs(ctx, cmd.Maximum)
	case args.LimitLMRSize:
		limit.Reached, limit.Refusal = t.growRegion(ctx)
	case args.LimitIA:
		limit.Reached, limit.Refusal = repeat(ctx, cmd.Maximum, func(int) error { return t.track(open()) })
	default:
		limit.Reached, limit.Refusal = repeat(ctx, cmd.Maximum, func(i int) error {
			return t.create(resource, t.adapters[i%len(t.adapters)])
		})
	}
	if limit.Reached == 0 || ctx.Err() != nil {
		return Limit{}, failed(cause.StageOpen, fmt.Errorf("%s: %w", resource, contextCause(ctx, cmp.Or(ctx.Err(), limit.Refusal))))
	}
	return limit, nil
}

// repeat counts how often do succeeds.
func repeat(ctx context.Context, maximum int, do func(i int) error) (int, error) {
	for i := range maximum {
		if err := cmp.Or(do(i), ctx.Err()); err != nil {
			return i, err
		}
	}
	return maximum, nil
}

// A limitTest owns what one limit test has made.
type limitTest struct {
	closeStack
	open     func() (*dapl.IA, error)
	adapters []limitAdapter
}

// A limitAdapter is an open adapter, with the PZ and EVDs that other objects need.
type limitAdapter struct {
	ia                    *dapl.IA
	pz                    *dapl.PZ
	completions, requests *dapl.EVD
}

const smallRegion = 4096

func (t *limitTest) addAdapter() (err error) {
	var a limitAdapter
	if a.ia, err = t.open(); t.track(a.ia, err) != nil {
		return OpenFailure(err)
	}
	if a.pz, err = a.ia.NewPZ(); t.track(a.pz, err) != nil {
		return failed(cause.StageOpen, err)
	}
	if a.completions, err = a.ia.NewEVD(16, dapl.CompletionEvents); t.track(a.completions, err) != nil {
		return failed(cause.StageOpen, err)
	}
	if a.requests, err = a.ia.NewEVD(16, dapl.RequestEvents); t.track(a.requests, err) != nil {
		return failed(cause.StageOpen, err)
	}
	t.adapters = append(t.adapters, a)
	return nil
}

func (t *limitTest) create(resource args.Resource, a limitAdapter) error {
	switch resource {
	case args.LimitPZ:
		return t.track(a.ia.NewPZ())
	case args.LimitCNO:
		return t.track(a.ia.NewCNO())
	case args.LimitEVD:
		return t.track(a.ia.NewEVD(16, dapl.CompletionEvents))
	case args.LimitPSP:
		return t.track(a.ia.Listen(0, a.requests))
	case args.LimitLMR:
		return t.track(a.pz.Alloc(smallRegion, dapl.FullAccess))
	case args.LimitEP, args.LimitRSP:
		ep, err := a.ia.NewEP(dapl.EPConfig{PZ: a.pz, RequestEVD: a.completions, RecvEVD: a.completions})
		if t.track(ep, err) != nil || resource == args.LimitEP {
			return err
		}
		return t.track(a.ia.ListenReserved(0, a.requests, ep))
	default:
		return causeErrorf(cause.Unsupported, "there is no such limit test")
	}
}

// postRecvs fills the deepest receive queue that the adapter offers.
func (t *limitTest) postRecvs(ctx context.Context, maximum int) (int, error) {
	a := t.adapters[0]
	attrs := a.ia.Attributes()
	depth := min(maximum, attrs.MaxRecvs, attrs.MaxEVDLength)
	evd, err := a.ia.NewEVD(depth, dapl.CompletionEvents)
	if t.track(evd, err) != nil {
		return 0, err
	}
	memory, err := a.pz.Alloc(smallRegion, dapl.LocalWrite)
	if t.track(memory, err) != nil {
		return 0, err
	}
	ep, err := a.ia.NewEP(dapl.EPConfig{PZ: a.pz, RecvEVD: evd, MaxRecvs: depth})
	if t.track(ep, err) != nil {
		return 0, err
	}
	recv := dapl.Recv{Segments: []dapl.Segment{memory.Segment(0, smallRegion)}}
	return repeat(ctx, maximum, func(int) error {
		_, err := ep.PostRecv(recv)
		return err
	})
}

// growRegion doubles a region, but leaves most of the machine's memory alone.
func (t *limitTest) growRegion(ctx context.Context) (largest int, _ error) {
	memory := make([]byte, min(args.MaxTransfer, memorySize()/8))
	for size := smallRegion; size <= len(memory) && ctx.Err() == nil; size *= 2 {
		region, err := t.adapters[0].pz.Register(memory[:size], dapl.FullAccess)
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
