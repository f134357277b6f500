// Package transport is what a back end implements to carry DAT.
//
// A back end moves bytes and makes connections. Package dapl above it owns the DAT state machines:
// it checks arguments, limits and local memory bounds, never overfills a queue, splits reads, times
// connections out, flushes the outstanding work of an ended connection, and closes objects once,
// children first.
//
// Every method is safe for concurrent use unless it says otherwise. Errors
// name the object and the remedy, and wrap what decides their DAT code: an
// errno, [errors.ErrUnsupported] or one of this package's sentinels.
package transport

import (
	"errors"
	"net/netip"
)

// Set-up faults, which callers must be able to tell from a faulty fabric.
var (
	ErrLockedMemory = errors.New("locked-memory limit reached")
	ErrNoAddress    = errors.New("no usable address")
	ErrNoDriver     = errors.New("no usable driver")
	ErrOutOfBand    = errors.New("the TCP connection of cm=socket does not use the RDMA port here; check the pod network and its policies")
)

// A Device is one open port of one adapter.
type Device interface {
	Info() Info
	NewPD() (PD, error)
	// NewCQ makes a queue that holds at least depth completions.
	NewCQ(depth int) (CQ, error)
	// Listen calls handle for each request to the qualifier; zero picks a free
	// one. Handle must not block, and may reject the request before it returns.
	// A qualifier in use is EADDRINUSE.
	Listen(qualifier uint64, handle func(ConnRequest)) (Listener, error)
	// Notify names the receiver of asynchronous events. It is called once,
	// before any other object is made.
	Notify(handle func(AsyncEvent))
	// Close returns once every goroutine and descriptor of the device is gone.
	Close() error
}

// Info describes a device. It does not change while the device is open.
type Info struct {
	Device    string // kernel name, or "soft"
	Port      int
	Transport string     // "ib", "roce", "iwarp" or "soft"
	Addr      netip.Addr // what peers connect to
	Limits    Limits
	Warning   string // about a setting that has no effect, if any
}

// Limits are the most that a device can do.
type Limits struct {
	QPs, CQs, PDs, MRs int //nolint:revive // queue pairs, not queries per second
	SRQs               int // zero without shared receive queues
	CQDepth            int
	QueueDepth         int // of either queue of a QP
	SRQDepth           int
	Segments           int   // in a send, receive or write
	ReadSegments       int   // in one RDMA read
	ReadsIn, ReadsOut  int   // RDMA reads in flight on one QP
	MessageSize        int64 // zero if the driver does not say
	RegionSize         int64

	// Bytes of private data.
	ConnectData, AcceptData, RejectData int

	Immediate bool // OpSendImmediate and OpWriteImmediate
	Atomics   bool // OpFetchAdd and OpCompareSwap
}

// AsyncKind says what an [AsyncEvent] reports.
type AsyncKind uint8

// Asynchronous events. The failure of one QP is a [ConnEvent] instead.
const (
	PortDown AsyncKind = iota + 1
	PortUp
	DeviceFailed
	CQOverrun
)

// An AsyncEvent is an event that belongs to no request or connection.
type AsyncEvent struct {
	Kind AsyncKind
	CQ   CQ // for CQOverrun
}

// A PD is a protection domain: its QPs reach its memory regions and no others.
type PD interface {
	// Register makes buf reachable at its own address. The caller keeps it
	// pinned until the MR is closed. Buf is not empty.
	Register(buf []byte, access Access) (MR, error)
	NewQP(QPConfig) (QP, error)
	NewSRQ(depth, segments int) (SRQ, error)
	Close() error
}

// Access is a set of rights to a region. Local reading is always allowed.
type Access uint8

// Rights. Package dapl adds LocalWrite wherever RemoteWrite is set, and
// RemoteWrite covers atomics on a device that has them.
const (
	LocalWrite Access = 1 << iota
	RemoteRead
	RemoteWrite
	RelaxedOrdering // a hint, which a back end may ignore
)

// An MR is a registered memory region.
type MR interface {
	Keys() (local, remote uint32)
	// Close fences: once it returns the device no longer touches the memory,
	// and work that still names the region fails with a protection error.
	Close() error
}
