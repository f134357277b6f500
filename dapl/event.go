package dapl

import "github.com/kubedapl/kubedapl/dapl/internal/transport"

// An Event is something that an EVD reports. Kind says which fields are set.
type Event struct {
	Kind EventKind

	// Op, Status, Length and Cookie describe a Completion. A receive's Op is
	// Receive, or the peer's SendImmediate or RDMAWriteImmediate with its
	// Immediate. Length is zero unless Status is Success. A SoftwareEvent has
	// only a Cookie.
	Op        Op
	Status    Status
	Received  bool // whether a receive completed, not a request
	Immediate uint32
	Length    int
	Cookie    uint64

	EP  *EP  // of a Completion, a connection event or EPStopped
	CR  *CR  // of a ConnectionRequest
	EVD *EVD // of an EVDOverflow
	// Err explains a connection or asynchronous event that is a failure.
	Err error
}

// An EventKind says what an [Event] reports.
type EventKind uint32

// Events, with their numbers in the C API where it has them.
const (
	Completion        EventKind = 0x0001
	ConnectionRequest EventKind = 0x2001
	SoftwareEvent     EventKind = 0x10001

	// Connection events. After any but Established the EP is disconnected.

	Established     EventKind = 0x4001
	PeerRejected    EventKind = 0x4002 // the peer called [CR.Reject]
	NonPeerRejected EventKind = 0x4003 // nobody listens there
	AcceptFailed    EventKind = 0x4004
	Disconnected    EventKind = 0x4005 // by either side
	Broken          EventKind = 0x4006
	TimedOut        EventKind = 0x4007
	Unreachable     EventKind = 0x4008

	// Asynchronous events.

	EVDOverflow EventKind = 0x8001
	IAFailed    EventKind = 0x8002
	// EPStopped follows the end of the connection of an EP that uses an SRQ:
	// it will take no more receives. The C API calls it EP_BROKEN.
	EPStopped EventKind = 0x8003
	PortDown  EventKind = 0x8801
	PortUp    EventKind = 0x8802
)

var eventNames = map[EventKind]string{
	Completion:        "DTO_COMPLETION",
	ConnectionRequest: "CONNECTION_REQUEST",
	SoftwareEvent:     "SOFTWARE_EVENT",
	Established:       "ESTABLISHED",
	PeerRejected:      "PEER_REJECTED",
	NonPeerRejected:   "NON_PEER_REJECTED",
	AcceptFailed:      "ACCEPT_COMPLETION_ERROR",
	Disconnected:      "DISCONNECTED",
	Broken:            "BROKEN",
	TimedOut:          "TIMED_OUT",
	Unreachable:       "UNREACHABLE",
	EVDOverflow:       "EVD_OVERFLOW",
	IAFailed:          "IA_CATASTROPHIC",
	EPStopped:         "EP_STOPPED",
	PortDown:          "PORT_DOWN",
	PortUp:            "PORT_UP",
}

func (k EventKind) String() string { return nameOf(eventNames, k) }

// A Status is how a request or receive ended. Any but Success and Flushed
// breaks the connection.
type Status uint8

// Completion statuses, with their values in the C API.
const (
	Success               = Status(transport.Success)
	Flushed               = Status(transport.Flushed)
	LocalLengthError      = Status(transport.LocalLength)
	LocalEPError          = Status(transport.LocalQP)
	LocalProtectionError  = Status(transport.LocalProtection)
	BadResponse           = Status(transport.BadResponse)
	RemoteAccessError     = Status(transport.RemoteAccess)
	RemoteResponderError  = Status(transport.RemoteResponder)
	TransportError        = Status(transport.RetryExceeded)
	ReceiverNotReadyError = Status(transport.ReceiverNotReady) // RNR
)

var statusTexts = map[Status]string{
	Success:               "success",
	Flushed:               "flushed: the connection ended first",
	LocalLengthError:      "the message was longer than the receive",
	LocalEPError:          "the device refused the request",
	LocalProtectionError:  "its memory was deregistered or lacks an access right",
	BadResponse:           "the peer sent an unexpected response",
	RemoteAccessError:     "the peer refused the key, bounds or rights",
	RemoteResponderError:  "the peer could not carry it out",
	TransportError:        "the peer did not answer; check both links and the path between them",
	ReceiverNotReadyError: "the peer had no receive posted",
}

// String explains the status in plain words.
func (s Status) String() string { return nameOf(statusTexts, s) }
