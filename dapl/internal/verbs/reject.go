package verbs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Bytes of private data over rdma_cm, as in the stock cma provider.
const (
	connectDataSize = 56
	acceptDataSize  = 160
	rejectDataSize  = 108
)

// InfiniBand reject reasons. On iWARP the status is a negative errno instead.
const (
	reasonTimeout        = 4
	reasonInvalidService = 8
	reasonConsumer       = 28
)

var errNobodyListens = fmt.Errorf("nothing listens there; start the server first, and check its port and IA, and that both ends use the same connection manager: %w", syscall.ECONNREFUSED)

// rejection interprets RDMA_CM_EVENT_REJECTED on the connecting side.
func rejection(status int, data []byte) transport.ConnEvent {
	padded := status > 0 // InfiniBand always delivers a whole field
	byConsumer := len(data) > 0
	if padded {
		byConsumer = status == reasonConsumer && slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
	}
	switch {
	case byConsumer:
		data = bytes.TrimPrefix(data, []byte(transport.RejectHeader))
		if padded {
			data = data[:min(len(data), rejectDataSize)]
		}
		return transport.ConnEvent{Kind: transport.PeerRejected, PrivateData: data}
	case status == reasonInvalidService || status == -int(syscall.ECONNREFUSED):
		return failed(transport.Refused, errNobodyListens)
	case status == reasonTimeout:
		return failed(transport.Unreachable, fmt.Errorf("the peer's connection manager gave up waiting: %w", syscall.ETIMEDOUT))
	case status == reasonConsumer || status < 0:
		return failed(transport.Refused, errNoReply)
	default:
		return failed(transport.Refused, fmt.Errorf("the peer's connection manager refused with InfiniBand reject reason %d: %w", status, syscall.ECONNREFUSED))
	}
}

var errNoReply = fmt.Errorf("the listener closed without answering: %w", syscall.ECONNRESET)

// encodeRefusal returns the private data that tells a peer of cm=socket why this end has no path to
// it: one byte, with an errno. Stock scm ignores it.
func encodeRefusal(err error) []byte {
	if errors.Is(err, transport.ErrNoAddress) {
		return []byte{byte(syscall.EADDRNOTAVAIL)}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return []byte{byte(cmp.Or(errno, syscall.EIO))}
}

// refusal interprets a refusal by the peer's socket connection manager.
func (p settings) refusal(data []byte) transport.ConnEvent {
	switch {
	case len(data) != 1:
		return failed(transport.Refused, fmt.Errorf("the peer's connection manager refused: %w", syscall.ECONNREFUSED))
	case syscall.Errno(data[0]) != syscall.EADDRNOTAVAIL:
		return failed(transport.Unreachable, fmt.Errorf("the peer found no RDMA path to this end: %w", syscall.Errno(data[0])))
	case p.linkLocalOnly():
		return failed(transport.Unreachable, p.noRoutableAddress())
	}
	return failed(transport.Unreachable,
		problem(topicAddress, transport.ErrNoAddress, "the peer's port has no IP address that %v of %v can reach", p.gid.addr(), p.port).
			remedy("give both ports a routable address of one IP family"))
}

// dialFailure interprets the failure of a TCP connection attempt.
func dialFailure(err error) transport.ConnEvent {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return failed(transport.Refused, errNobodyListens)
	}
	return failed(transport.Unreachable, err)
}

func failed(kind transport.ConnKind, err error) transport.ConnEvent {
	return transport.ConnEvent{Kind: kind, Err: err}
}
