package dapl

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A PZ is a protection zone. An EP, and through it its peer, reaches only the
// LMRs of its own zone.
type PZ struct {
	handle
	pd transport.PD
}

// NewPZ makes a protection zone.
func (ia *IA) NewPZ() (*PZ, error) {
	op := operation{ia, StageOpen, "create PZ"}
	pz := new(PZ)
	err := pz.addToIA(op, kindPZ, pz, func() (err error) {
		pz.pd, err = ia.device.NewPD()
		return op.wrap(err)
	})
	if err != nil {
		return nil, err
	}
	return pz, nil
}

// Close frees the zone, once its LMRs, EPs and SRQs are closed.
func (pz *PZ) Close() error { return pz.close(pz.pd.Close) }

// Access is a set of rights to an LMR. Sending from it needs none.
type Access uint8

// Rights to an LMR.
const (
	// LocalWrite lets receives, RDMA reads and atomics store their results.
	LocalWrite = Access(transport.LocalWrite)
	// RemoteRead lets peers read.
	RemoteRead = Access(transport.RemoteRead)
	// RemoteWrite lets peers write and use atomics, and implies LocalWrite.
	// iWARP adapters also require it of the memory that an RDMA read fills.
	RemoteWrite = Access(transport.RemoteWrite)

	// RelaxedOrdering is not a right: it lets the adapter's writes reach the memory in any order,
	// which some processors need for line rate. Read such memory only after a completion, and never
	// watch its last byte. An adapter or kernel that lacks it ignores it.
	RelaxedOrdering = Access(transport.RelaxedOrdering)

	// FullAccess is every right.
	FullAccess = LocalWrite | RemoteRead | RemoteWrite
)

// An LMR is memory that the adapter can reach.
type LMR struct {
	handle
	pz            *PZ
	mr            transport.MR
	buf           []byte
	addr          uint64
	local, remote uint32
	access        Access
	pinner        runtime.Pinner
}

// Register makes buf reachable by the adapter until the LMR is closed. On
// hardware it counts against the locked-memory limit; see [ErrLockedMemory].
func (pz *PZ) Register(buf []byte, access Access) (*LMR, error) {
	op := pz.registering(len(buf))
	if err := pz.checkSize(len(buf)); err != nil {
		return nil, err
	}
	if access&RemoteWrite != 0 {
		access |= LocalWrite
	}
	lmr := &LMR{pz: pz, buf: buf, access: access}
	err := lmr.addToIA(op, kindLMR, lmr, func() (err error) {
		lmr.pinner.Pin(&buf[0])
		lmr.addr = addressOf(buf)
		if lmr.mr, err = pz.pd.Register(buf, transport.Access(access)); err != nil {
			lmr.pinner.Unpin()
			return op.wrap(err)
		}
		lmr.local, lmr.remote = lmr.mr.Keys()
		return nil
	}, &pz.handle)
	if err != nil {
		return nil, err
	}
	return lmr, nil
}

// Alloc registers size zeroed bytes that start on a page boundary.
func (pz *PZ) Alloc(size int, access Access) (*LMR, error) {
	if err := pz.checkSize(size); err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	buf := make([]byte, size+page-1)
	start := int(-addressOf(buf) % uint64(page))
	return pz.Register(buf[start:start+size:start+size], access)
}

func (pz *PZ) registering(size int) operation {
	return operation{pz.ia, StageOpen, fmt.Sprintf("register %d bytes", size)}
}

func (pz *PZ) checkSize(size int) error {
	switch limit := pz.ia.attrs.MaxLMRSize; {
	case size < 1:
		return pz.registering(size).fail(InvalidParameter, errors.New("a region needs at least one byte"))
	case int64(size) > limit:
		return pz.registering(size).fail(InsufficientResources,
			fmt.Errorf("the device takes at most %d; register several smaller regions", limit))
	}
	return nil
}

func addressOf(buf []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buf))))
}

// Bytes returns the registered memory. It stays valid after Close.
func (l *LMR) Bytes() []byte { return l.buf }

// Access returns the region's rights.
func (l *LMR) Access() Access { return l.access }

// Segment names length bytes from offset. Posting checks the bounds.
func (l *LMR) Segment(offset, length int) Segment {
	return Segment{LMR: l, Offset: offset, Length: length}
}

// Remote returns what a peer needs to reach the region from offset onward.
func (l *LMR) Remote(offset int) Remote {
	return Remote{Addr: l.addr + uint64(offset), Key: l.remote}
}

// Close deregisters the memory. Once it returns the adapter no longer touches
// it, and outstanding work that needs it fails.
func (l *LMR) Close() error {
	return l.close(func() error {
		defer l.pinner.Unpin()
		return l.mr.Close()
	})
}

// A Segment is a range of an LMR. An empty one needs no LMR.
type Segment struct {
	LMR            *LMR
	Offset, Length int
}

// A Remote is a place in a peer's registered memory.
type Remote struct {
	Addr uint64
	Key  uint32
}
