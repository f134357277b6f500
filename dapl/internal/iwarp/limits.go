package iwarp

import (
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

const (
	maxConnections = 16384
	maxSegments    = 16
	maxReads       = 128
	// MPA carries more, but this is all that a peer on rdma_cm can be given.
	maxPrivateData = 255
)

var limits = transport.Limits{
	QPs: maxConnections, CQs: 2 * maxConnections, PDs: maxConnections, SRQs: maxConnections,
	MRs:        1 << 18,
	CQDepth:    1 << 20,
	QueueDepth: 1 << 16,
	SRQDepth:   1 << 16,
	Segments:   maxSegments, ReadSegments: maxSegments,
	ReadsIn: maxReads, ReadsOut: maxReads,
	MessageSize: 1 << 31,
	RegionSize:  1 << 47,
	ConnectData: maxPrivateData, AcceptData: maxPrivateData, RejectData: maxPrivateData,
}

// A policy bounds what peers may cost a device. docs/soft.md states it.
type policy struct {
	maxConnections int // of the device, in any state
	maxHandshakes  int // of one listener, that have yet to send their request

	handshakeTimeout  time.Duration // for the request, and again for the message after the reply
	ackTimeout        time.Duration // without an acknowledgement
	rnrTimeout        time.Duration // for a receive to be posted while a send waits
	rnrClosedTimeout  time.Duration // the same, once the sender has closed
	lingerTimeout     time.Duration // for the peer to close after we have
	firstFrameTimeout time.Duration // see startMode
	ownershipPeriod   time.Duration // see pollOwnership
}

var defaultPolicy = policy{
	maxConnections: maxConnections,
	maxHandshakes:  1024,

	handshakeTimeout:  10 * time.Second,
	ackTimeout:        30 * time.Second,
	rnrTimeout:        20 * time.Second,
	rnrClosedTimeout:  2 * time.Second,
	lingerTimeout:     3 * time.Second,
	firstFrameTimeout: 250 * time.Millisecond,
	ownershipPeriod:   2 * time.Millisecond,
}
