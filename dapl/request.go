package dapl

import "github.com/kubedapl/kubedapl/dapl/internal/transport"

// An Op is a kind of transfer.
type Op uint8

// Transfers. The last four need [Attributes.Immediate] or [Attributes.Atomics].
const (
	Send      = Op(transport.OpSend)
	RDMAWrite = Op(transport.OpWrite)
	RDMARead  = Op(transport.OpRead)
	Receive   = Op(transport.OpRecv) // appears in events only

	SendImmediate = Op(transport.OpSendImmediate)
	// RDMAWriteImmediate also completes one of the peer's receives.
	RDMAWriteImmediate = Op(transport.OpWriteImmediate)
	// FetchAdd and CompareSwap act on an aligned remote uint64, and store its
	// old value in their one segment of 8 bytes.
	FetchAdd    = Op(transport.OpFetchAdd)
	CompareSwap = Op(transport.OpCompareSwap)
)

var opNames = map[Op]string{
	Send:               "send",
	RDMAWrite:          "RDMA write",
	RDMARead:           "RDMA read",
	Receive:            "receive",
	SendImmediate:      "send with immediate data",
	RDMAWriteImmediate: "RDMA write with immediate data",
	FetchAdd:           "fetch-and-add",
	CompareSwap:        "compare-and-swap",
}

func (o Op) String() string { return nameOf(opNames, o) }

// Flags modify a [Request].
type Flags uint8

// Request flags, with their values in the C API.
const (
	// Suppress leaves out the completion of a request that succeeds. It holds its entry in the
	// queue until a later request completes, and is reported as Flushed if the connection ends
	// before one does.
	Suppress Flags = 0x1
	// Solicited marks a message as urgent for peers that wait only for such.
	Solicited Flags = 0x2
	// Fence holds the request back until earlier RDMA reads have finished.
	Fence Flags = 0x8
)

// A Request is a transfer that this side starts.
type Request struct {
	Op     Op
	Flags  Flags
	Cookie uint64 // returned in the completion
	// Segments is the local memory, in order. The slice itself is not kept.
	Segments []Segment
	// Remote is the start of the one contiguous range that RDMA acts on.
	Remote Remote

	Immediate uint32
	Operand   uint64 // what FetchAdd adds and CompareSwap stores
	Compare   uint64 // what CompareSwap expects
}

// A Recv is room for one message from the peer. Messages fill receives in
// the order in which those were posted.
type Recv struct {
	Cookie   uint64
	Segments []Segment
}
