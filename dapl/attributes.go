package dapl

import (
	"cmp"
	"net/netip"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Attributes say what an IA is and what it can do. Whatever exceeds them is
// refused by the call that asks for it.
type Attributes struct {
	Name      string // in dat.conf
	Device    string // in the kernel, or "soft"
	Port      int
	Transport string     // "ib", "roce", "iwarp" or "soft"
	Addr      netip.Addr // what peers connect to
	// Warning is empty, or says which of the stock providers' variables has no effect here, and why.
	Warning string

	MaxEPs, MaxEVDs, MaxPZs, MaxLMRs int
	MaxSRQs                          int // zero without shared receive queues

	MaxEVDLength int
	MaxRequests  int // outstanding on one EP
	MaxRecvs     int // outstanding on one EP
	MaxSRQRecvs  int
	MaxSegments  int // in any request or receive
	// NativeReadSegments is how many segments the device takes in one RDMA read.
	// A read with more is split, and still completes once with its full length.
	NativeReadSegments      int
	MaxReadsIn, MaxReadsOut int // RDMA reads in flight on one EP
	MaxMessageSize          int64
	MaxLMRSize              int64

	// Bytes of private data.
	MaxConnectData, MaxAcceptData, MaxRejectData int

	Immediate bool // whether SendImmediate and RDMAWriteImmediate work
	Atomics   bool // whether FetchAdd and CompareSwap work
}

func attributesOf(name string, info transport.Info) Attributes {
	l := info.Limits
	return Attributes{
		Name: name, Device: info.Device, Port: info.Port, Transport: info.Transport, Addr: info.Addr, Warning: info.Warning,

		MaxEPs: l.QPs, MaxEVDs: l.CQs, MaxPZs: l.PDs, MaxLMRs: l.MRs, MaxSRQs: l.SRQs,

		MaxEVDLength:       l.CQDepth,
		MaxRequests:        (l.QueueDepth - drainRequests) / readPieces(l.Segments, l.ReadSegments),
		MaxRecvs:           l.QueueDepth,
		MaxSRQRecvs:        l.SRQDepth,
		MaxSegments:        l.Segments,
		NativeReadSegments: max(l.ReadSegments, 1),
		MaxReadsIn:         l.ReadsIn,
		MaxReadsOut:        l.ReadsOut,
		MaxMessageSize:     min(cmp.Or(l.MessageSize, 1<<31), 1<<31),
		MaxLMRSize:         l.RegionSize,

		MaxConnectData: l.ConnectData, MaxAcceptData: l.AcceptData, MaxRejectData: l.RejectData,

		Immediate: l.Immediate, Atomics: l.Atomics,
	}
}

// readPieces is how many of the device's reads it takes to fill segments.
func readPieces(segments, native int) int {
	native = max(native, 1)
	return max((segments+native-1)/native, 1)
}
