package transport

import "unsafe"

// Op is the kind of a [Request].
type Op uint8

// Operations.
const (
	OpSend Op = iota
	OpWrite
	OpRead
	OpSendImmediate
	OpWriteImmediate // also consumes one of the peer's receives
	OpFetchAdd
	OpCompareSwap
	OpRecv
)

// Flags modify a [Request].
type Flags uint8

// Request flags.
const (
	Signaled  Flags = 1 << iota // complete also on success
	Solicited                   // set the solicited-event bit on the wire
	Fence                       // start only after earlier reads have finished
)

// A Segment is a range of a local region. It has the layout of struct ibv_sge.
type Segment struct {
	Addr   uint64
	Length uint32
	Key    uint32
}

// A Request is one work request. It holds no pointer, so that a batch crosses
// into C as it is: its segments are the next Segments entries of the slice
// that is posted with it. None of them is empty; a request may have none.
type Request struct {
	ID         uint64 // returned in the completion; need not be unique
	RemoteAddr uint64
	Operand    uint64 // what FetchAdd adds and CompareSwap stores
	Compare    uint64
	RemoteKey  uint32
	Immediate  uint32 // in host order
	Length     uint32 // of all its segments
	Segments   uint16
	Op         Op
	Flags      Flags
}

// Status is how a request ended.
type Status uint8

// Completion statuses.
const (
	Success         Status = iota
	Flushed                // the connection ended first
	LocalLength            // the message was longer than the receive
	LocalQP                // the device refused the request
	LocalProtection        // a local region is gone or lacks an access right
	BadResponse
	RemoteAccess     // wrong key, bounds or rights at the peer
	RemoteResponder  // the peer could not carry the request out
	RetryExceeded    // the peer did not answer
	ReceiverNotReady // RNR: the peer had no receive posted
)

// A Completion reports the end of a request. Only ID, QP and Status mean
// anything when Status is not Success.
type Completion struct {
	ID        uint64
	QP        uint32 // QP.Number
	Length    uint32 // bytes received; set for receives only
	Immediate uint32 // in host order
	Status    Status
	// Op is set for receives only: OpRecv, or the peer's OpSendImmediate or
	// OpWriteImmediate.
	Op Op
}

// A CQ collects completions, in posting order for each queue.
type CQ interface {
	// Poll fills out with ready completions. It never blocks or allocates, and
	// calls to it do not overlap.
	Poll(out []Completion) (int, error)
	// Arm asks that the next completion end a Wait. Completions that are
	// already queued need not, so the caller polls again before it waits.
	Arm() error
	// Wait sleeps until an armed queue gets a completion or Wake
	// is called. Either counts also if it came before Wait. It may return
	// early, and calls to it overlap neither each other nor Close.
	Wait() error
	// Wake neither overlaps nor follows Close.
	Wake()
	// Resize grows the queue, or returns errors.ErrUnsupported.
	Resize(depth int) error
	Close() error
}

// A Native is a QP or CQ that C code can drive with the functions of ../verbs/datapath.h, in turn
// with the calls above that do not overlap.
type Native interface {
	// Native returns Go memory without pointers, or nil if this queue needs Go after all.
	Native() unsafe.Pointer
}

// An SRQ is a receive queue that several QPs draw from.
type SRQ interface {
	// PostRecv is as [QP.PostRecv].
	PostRecv(reqs []Request, segments []Segment) (accepted int, err error)
	// Resize grows the queue, or returns errors.ErrUnsupported.
	Resize(depth int) error
	Close() error
}
