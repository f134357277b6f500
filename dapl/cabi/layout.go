package cabi

// #include "cabi.h"
import "C"

import (
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/direct"
)

// Each index below is out of range, and so fails to compile, unless direct.h agrees with package direct.
func _() {
	var (
		same [1]struct{}
		s    direct.Slot
		cs   C.struct_daplgo_slot
		q    direct.Queue
		cq   C.struct_daplgo_queue
		e    direct.Events
		ce   C.struct_daplgo_events
		r    direct.Region
		cr   C.struct_daplgo_region
		g    direct.Gate
		cg   C.struct_daplgo_gate
	)
	_ = same[unsafe.Sizeof(s)-unsafe.Sizeof(cs)]
	_ = same[unsafe.Offsetof(s.Suppression)-unsafe.Offsetof(cs.suppression)]
	_ = same[unsafe.Offsetof(q.Index)-unsafe.Offsetof(cq.index)]
	_ = same[unsafe.Offsetof(q.ReadSegments)-unsafe.Offsetof(cq.read_segments)]
	_ = same[unsafe.Offsetof(q.QP)-unsafe.Offsetof(cq.qp)]
	_ = same[unsafe.Offsetof(q.Tag)-unsafe.Offsetof(cq.tag)]
	_ = same[unsafe.Offsetof(e.MayWait)-unsafe.Offsetof(ce.may_wait)]
	_ = same[unsafe.Offsetof(e.Spin)-unsafe.Offsetof(ce.spin)]
	_ = same[unsafe.Sizeof(r)-unsafe.Sizeof(cr)]
	_ = same[unsafe.Offsetof(r.Writable)-unsafe.Offsetof(cr.writable)]
	_ = same[unsafe.Offsetof(g.Waiter)-unsafe.Offsetof(cg.waiter)]
	_ = same[direct.SuppressOnSuccess-C.SUPPRESS_ON_SUCCESS]
}

func gateOf(gate *C.struct_daplgo_gate) *direct.Gate { return member[direct.Gate](gate) }

func regionAt(index uint32) *direct.Region {
	regions := &C.daplgo_regions
	return member[direct.Region](&regions[index])
}
