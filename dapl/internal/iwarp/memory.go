package iwarp

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Why a segment cannot be used.
var (
	errKey    = errors.New("its key names no registered region")
	errRights = errors.New("its region lacks the right")
	errWrap   = errors.New("it wraps around the address space")
	errBounds = errors.New("it lies outside its region")
)

// A protectionDomain finds regions by key without a lock. Keys are 32 random bits, drawn
// until the low ones pick a free slot. Keys that differ in their low bits still
// do when the table doubles, so nothing ever collides.
type protectionDomain struct {
	device *device
	table  atomic.Pointer[regionTable]

	mu      sync.Mutex // for changes to table
	regions int
}

type regionTable []atomic.Pointer[region]

func (t regionTable) slot(key uint32) *atomic.Pointer[region] { return &t[key&uint32(len(t)-1)] }

func (d *device) NewPD() (transport.PD, error) {
	pd, table := &protectionDomain{device: d}, make(regionTable, 16)
	pd.table.Store(&table)
	return pd, nil
}

func (*protectionDomain) Close() error { return nil }

func (pd *protectionDomain) Register(buf []byte, access transport.Access) (transport.MR, error) {
	pd.mu.Lock()
	defer pd.mu.Unlock()
	pd.regions++
	if 2*pd.regions > len(*pd.table.Load()) {
		pd.grow()
	}
	table := pd.table.Load()
	r := &region{pd: pd, buf: buf, base: addressOf(buf), access: access, key: randomKey()}
	for table.slot(r.key).Load() != nil {
		r.key = randomKey()
	}
	table.slot(r.key).Store(r)
	return r, nil
}

func (pd *protectionDomain) grow() {
	old := *pd.table.Load()
	table := make(regionTable, 2*len(old))
	for i := range old {
		if r := old[i].Load(); r != nil {
			table.slot(r.key).Store(r)
		}
	}
	pd.table.Store(&table)
}

// hold returns the memory of a segment, which stays registered until the
// caller releases the region. The caller must not block before that.
func (pd *protectionDomain) hold(s transport.Segment, need transport.Access) ([]byte, *region, error) {
	r := pd.table.Load().slot(s.Key).Load()
	if r == nil || r.key != s.Key || !r.inUse.TryRLock() {
		return nil, nil, errKey
	}
	var err error
	start, length, size := s.Addr-r.base, uint64(s.Length), uint64(len(r.buf))
	switch {
	case r.access&need != need:
		err = errRights
	case s.Addr+length < s.Addr:
		err = errWrap
	case start > size || length > size-start:
		err = errBounds
	default:
		return r.buf[start : start+length], r, nil
	}
	r.release()
	return nil, nil, err
}

// check reports why hold would fail.
func (pd *protectionDomain) check(s transport.Segment, need transport.Access) error {
	_, r, err := pd.hold(s, need)
	if err == nil {
		r.release()
	}
	return err
}

type region struct {
	pd     *protectionDomain
	base   uint64
	key    uint32
	access transport.Access

	inUse sync.RWMutex // read-locked while buf is touched; Close locks it permanently
	buf   []byte
}

func (r *region) Keys() (local, remote uint32) { return r.key, r.key }

func (r *region) release() { r.inUse.RUnlock() }

func (r *region) Close() error {
	r.pd.mu.Lock()
	registered := r.pd.table.Load().slot(r.key).CompareAndSwap(r, nil)
	if registered {
		r.pd.regions--
	}
	r.pd.mu.Unlock()
	if registered {
		r.inUse.Lock()
		r.buf = nil
	}
	return nil
}

// randomKey is never zero, which empty messages use.
func randomKey() uint32 {
	var b [4]byte
	for b == [4]byte{} {
		_, _ = rand.Read(b[:]) // it never fails
	}
	return binary.LittleEndian.Uint32(b[:])
}

func addressOf(buf []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buf)))) }

// within returns the contiguous part of a scatter list that starts at offset,
// cut to limit bytes. Offset lies inside the list.
func within(list []transport.Segment, offset uint32, limit int) transport.Segment {
	for offset >= list[0].Length {
		offset -= list[0].Length
		list = list[1:]
	}
	s := list[0]
	return transport.Segment{Addr: s.Addr + uint64(offset), Length: min(s.Length-offset, uint32(limit)), Key: s.Key}
}
