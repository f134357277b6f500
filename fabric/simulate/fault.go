package simulate

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/linkstate"
)

// A Place is the kind of part that has a fault.
type Place int

// The places.
const (
	InPort Place = iota
	InNode
	InRail
	InLeaf
	InPath
)

// A Defect is what is wrong with a part.
type Defect int

// The defects.
const (
	// Dead fails to connect, though its link is up.
	Dead Defect = iota
	Down
	// FailsAsServer fails as a server only.
	FailsAsServer
	// SmallMTU drops large packets.
	SmallMTU
	// Flapping fails the share of its runs that the fault's cost gives.
	Flapping
	// Slow loses that share of its bandwidth. SlowSender does so as a client only, and Lossy with rising counters.
	Slow
	SlowSender
	Lossy
	// Dipping loses nine tenths of its bandwidth in that share of its runs.
	Dipping
	// LowLinkRate and NarrowPCIe come up at half or a quarter, and say so. SmallSlot allows no more than that.
	LowLinkRate
	NarrowPCIe
	SmallSlot
	Missing
)

// A Fault is a defect in a part.
type Fault struct {
	Place  Place
	Defect Defect
	// Cost is the share of the bandwidth, or of the runs, that it takes.
	Cost float64
	// Ports are the part's. For a leaf they are those behind it, and for a path its ends.
	Ports []v1alpha1.PortRef

	fabric *Fabric
	has    map[v1alpha1.PortRef]bool
}

// effect is what faults do to one run.
type effect struct {
	// stage is where it fails, if it does.
	stage cause.Stage
	// The rest is the share of its bandwidth that each end, and the path between, keeps.
	client, server, path float64
}

// Break puts a fault into the fabric. Only defects that come by degrees use cost.
func (f *Fabric) Break(place Place, defect Defect, cost float64, ports ...v1alpha1.PortRef) *Fault {
	fault := &Fault{Place: place, Defect: defect, Cost: cost, Ports: ports, fabric: f, has: map[v1alpha1.PortRef]bool{}}
	f.Faults = append(f.Faults, fault)
	for _, ref := range ports {
		fault.has[ref] = true
		switch facts := &f.ports[ref].facts; defect {
		case Down:
			facts.State = linkstate.Down
		case LowLinkRate:
			facts.LinkBitsPerSecond = int64(float64(facts.LinkBitsPerSecond) * (1 - cost))
		case NarrowPCIe:
			facts.PCIe.BitsPerSecond = int64(float64(facts.PCIe.BitsPerSecond) * (1 - cost))
		case SmallSlot:
			slot := int64(float64(facts.PCIe.BitsPerSecond) * (1 - cost))
			facts.PCIe = v1alpha1.PCIeFacts{BitsPerSecond: slot, MaxBitsPerSecond: slot}
		default:
		}
	}
	for i, p := range f.Ports {
		f.Ports[i].LinkBitsPerSecond = f.ports[p.PortRef].facts.LinkBitsPerSecond
	}
	if defect == Missing {
		f.Ports = slices.DeleteFunc(f.Ports, func(p plan.Port) bool { return fault.has[p.PortRef] })
	}
	return fault
}

// Select returns the ports for which keep is true, given their node's number, their leaf and their rail.
func (f *Fabric) Select(keep func(node, leaf, rail int) bool) []v1alpha1.PortRef {
	var ports []v1alpha1.PortRef
	for i, n := range f.nodes {
		for rail := range f.Rails {
			if keep(i, n.leaf, rail) {
				ports = append(ports, f.Port(i, rail))
			}
		}
	}
	return ports
}

func (f *Fault) apply(r *v1alpha1.Result, e *effect) {
	client, server := f.has[r.Client], f.has[r.Server]
	if !client && !server || f.Place == InLeaf && client && server || f.Place == InPath && client != server {
		return
	}
	switch f.Defect {
	case Dead:
		e.stage = cause.StageConnect
	case FailsAsServer:
		if server {
			e.stage = cause.StageConnect
		}
	case SmallMTU:
		if r.Traffic != v1alpha1.TrafficSmall {
			e.stage = cause.StageTransfer
		}
	case Flapping:
		if f.fabric.chance(f.Cost) {
			e.stage = cause.StageTransfer
		}
	case Lossy:
		if r.Traffic == v1alpha1.TrafficLineRate {
			r.ClientPort.Errors = map[string]int64{"packet_seq_err": int64(1e4 * f.Cost)}
		}
		f.slow(client, server, e)
	case Slow:
		f.slow(client, server, e)
	case SlowSender:
		f.slow(client, false, e)
	case Dipping:
		if f.fabric.chance(f.Cost) {
			e.path /= 10
		}
	case Down, LowLinkRate, NarrowPCIe, SmallSlot, Missing: // which are in the port's facts
	}
}

func (f *Fault) slow(client, server bool, e *effect) {
	if f.Place == InLeaf || f.Place == InPath || f.Place == InRail {
		e.path *= 1 - f.Cost
		return
	}
	if client {
		e.client *= 1 - f.Cost
	}
	if server {
		e.server *= 1 - f.Cost
	}
}

// Measurable reports whether any test could show the fault. One of speed is hidden by a job on its ports.
func (f *Fault) Measurable() bool {
	if !slices.Contains([]Defect{Slow, SlowSender, Lossy, Dipping}, f.Defect) {
		return true
	}
	idle := len(slices.DeleteFunc(slices.Clone(f.Ports), f.fabric.IsBusy))
	return idle == len(f.Ports) || f.Place != InPath && idle > 1
}
