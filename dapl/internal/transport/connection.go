package transport

import "net/netip"

// QPConfig describes a reliable connected queue pair. Depths and segment
// counts are at least one and within the device's [Limits].
type QPConfig struct {
	SendCQ, RecvCQ             CQ  // may be the same
	SRQ                        SRQ // if set, the QP has no receive queue
	SendDepth, RecvDepth       int
	SendSegments, RecvSegments int
	ReadsIn, ReadsOut          int // may be zero

	// Notify gets the connection's events, one at a time: after a Connect or
	// Accept that returned nil, at most one Established and then exactly one
	// of the others. It calls back into the CQs and the QP, so it is called
	// from the back end's own goroutine with no lock held, never from inside
	// a method. Events that race with Close may be delivered or dropped.
	Notify func(ConnEvent)
}

// A QP carries at most one connection.
type QP interface {
	// Number tells the device's live QPs apart.
	Number() uint32
	// Post queues reqs in order and keeps neither slice. It is called only after
	// Established, never blocks or allocates, and calls to it do not overlap.
	// Work that loses a race with the end of the connection may be accepted and
	// never complete.
	Post(reqs []Request, segments []Segment) (accepted int, err error)
	// PostRecv is as Post, for receives, and may precede the connection.
	PostRecv(reqs []Request, segments []Segment) (accepted int, err error)
	// Connect starts a connection and does not block. Only Disconnect bounds it.
	Connect(addr netip.Addr, qualifier uint64, privateData []byte) error
	// Disconnect ends the connection or the attempt, and does not block. The
	// final event follows within seconds even if the peer is gone. Sends that
	// have completed still reach the peer. It may be called more than once.
	Disconnect()
	// Close disconnects if need be. Afterwards the QP touches no memory and
	// adds no completion. It does not wait for a Notify in progress.
	Close() error
}

// ConnKind says what a [ConnEvent] reports.
type ConnKind uint8

// Connection events. When any but Established is delivered the QP no longer
// touches memory, and whatever succeeded or failed is already in its CQs. The
// back end need not flush the rest, except for receives taken from an SRQ.
const (
	Established  ConnKind = iota + 1
	Disconnected          // by either side, or cancelled by Disconnect
	PeerRejected          // the peer called Reject
	Refused               // nobody listens there
	AcceptFailed          // the handshake failed after Accept
	Unreachable           // no address, route or answer
	Broken                // an established connection failed
)

// A ConnEvent reports a change in a connection.
type ConnEvent struct {
	Kind ConnKind
	// PrivateData comes with Established on the connecting side and with
	// PeerRejected. The receiver may keep it. The wire may have padded it.
	PrivateData []byte
	// Err is the cause of a failure. Package dapl adds both addresses and the device.
	Err error
	// Resolving is set if the attempt ended before it had a route to the peer.
	Resolving bool
	// OutOfBand is set if what failed, or was cancelled, is a step on another network than the port's.
	OutOfBand bool
}

// A Listener accepts requests for one qualifier.
type Listener interface {
	Qualifier() uint64
	// Err returns why a peer that is waiting cannot be accepted, while that lasts.
	Err() error
	// Close frees the qualifier. Requests already delivered and connections
	// outlive it; the handler may still get one that was under way.
	Close() error
}

// A ConnRequest is a peer that waits for an answer. Exactly one of Accept and
// Reject is called, and consumes the request even if it fails. Neither blocks.
type ConnRequest interface {
	Peer() netip.AddrPort
	PrivateData() []byte
	Accept(qp QP, privateData []byte) error
	Reject(privateData []byte) error
}

// RejectHeader (DAT 2.0, provider 2.0) starts the private data of a consumer's rejection, as with the
// stock cma provider. Without it, that would look like the kernel's answer for a process that died.
const RejectHeader = "\x02\x00\x02\x00"

// Port is the TCP or rdma_cm port of a qualifier. Qualifiers have 64 bits;
// large ones fold into the upper ports just as the stock cma provider folds
// them, so that the two find each other.
func Port(qualifier uint64) uint16 {
	const firstFolded, folded = 33534, 32001
	if qualifier > 0xffff {
		return uint16(firstFolded + qualifier%folded)
	}
	return uint16(qualifier)
}
