package verbs

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"
	"syscall"
)

// The socket connection manager's wire format is that of the stock scm provider: a request, a reply
// or rejection, a confirmation, and at the end a disconnect message. Numbers are big-endian.
const (
	socketVersion    = 9
	oldestVersion    = 8 // as 9, but with a fixed MTU
	socketHeaderSize = 148
	socketDataSize   = 68
	socketPortOffset = 1000 // from qualifier to TCP port

	atOp       = 2
	atDataSize = 16
	atReadsIn  = 28
	atMTU      = 32
	atLID      = 38
	atQP       = 40
	atGID      = 44
	atQPType   = 63
	atSender   = 64 // a struct sockaddr_in
	// Stock scm neither sets nor reads its alternate source address.
	atPreferredGID = 100
	atGlobal       = 116

	reliableConnected = 2
	maxQPNumber       = 1<<24 - 1
)

type messageOp uint16

const (
	opRequest messageOp = iota + 1
	opReply
	opReject // by the consumer
	opRefuse // by the connection manager
	opConfirm
)

var (
	confirmation      = [4]byte{1: socketVersion, 3: byte(opConfirm)}
	disconnectMessage = [4]byte{2: 0xde, 3: 0xad}
)

// An endpoint is one end's half of a path.
type endpoint struct {
	qp           uint32
	lid          uint16
	gid          [16]byte
	preferredGID [16]byte // zero from stock scm
	global       bool     // whether it needs global route headers, in both directions
	mtu          mtu
	readsIn      uint8
}

// A message is a request or its answer. Only opRequest and opReply have an endpoint.
type message struct {
	op       messageOp
	endpoint endpoint
	data     []byte
}

// encode returns the message's bytes. Stock scm reports sender as the peer's address.
func (m message) encode(sender netip.AddrPort) []byte {
	b := make([]byte, socketHeaderSize, socketHeaderSize+len(m.data))
	binary.BigEndian.PutUint16(b, socketVersion)
	binary.BigEndian.PutUint16(b[atOp:], uint16(m.op))
	binary.BigEndian.PutUint16(b[atDataSize:], uint16(len(m.data)))
	b[atReadsIn] = m.endpoint.readsIn
	b[atMTU] = byte(m.endpoint.mtu)
	binary.BigEndian.PutUint16(b[atLID:], m.endpoint.lid)
	binary.BigEndian.PutUint32(b[atQP:], m.endpoint.qp)
	copy(b[atGID:], m.endpoint.gid[:])
	b[atQPType] = reliableConnected
	copy(b[atPreferredGID:], m.endpoint.preferredGID[:])
	if m.endpoint.global {
		b[atGlobal] = 1
	}
	if addr := sender.Addr().Unmap(); addr.Is4() {
		binary.NativeEndian.PutUint16(b[atSender:], syscall.AF_INET)
		binary.BigEndian.PutUint16(b[atSender+2:], sender.Port())
		copy(b[atSender+4:], addr.AsSlice())
	}
	return append(b, m.data...)
}

// readMessage reads one message and nothing beyond it.
func readMessage(r io.Reader) (message, error) {
	var header [socketHeaderSize]byte
	// The version comes first and alone, so that another protocol is rejected at once.
	if _, err := io.ReadFull(r, header[:atOp]); err != nil {
		return message{}, err
	}
	version := binary.BigEndian.Uint16(header[:])
	if version < oldestVersion || version > socketVersion {
		return message{}, malformed("version %d, not %d or %d", version, oldestVersion, socketVersion)
	}
	if _, err := io.ReadFull(r, header[atOp:]); err != nil {
		return message{}, err
	}

	m := message{op: messageOp(binary.BigEndian.Uint16(header[atOp:]))}
	switch m.op {
	case opRequest, opReply:
		var err error
		if m.endpoint, err = parseEndpoint(&header, version); err != nil {
			return message{}, err
		}
	case opReject, opRefuse:
	default:
		return message{}, malformed("operation %d", m.op)
	}
	size := binary.BigEndian.Uint16(header[atDataSize:])
	if size > socketDataSize {
		return message{}, malformed("%d bytes of private data, more than %d", size, socketDataSize)
	}
	m.data = make([]byte, size)
	if _, err := io.ReadFull(r, m.data); err != nil {
		return message{}, err
	}
	return m, nil
}

func parseEndpoint(header *[socketHeaderSize]byte, version uint16) (endpoint, error) {
	e := endpoint{
		qp:           binary.BigEndian.Uint32(header[atQP:]),
		lid:          binary.BigEndian.Uint16(header[atLID:]),
		gid:          [16]byte(header[atGID:]),
		preferredGID: [16]byte(header[atPreferredGID:]),
		global:       header[atGlobal] == 1,
		mtu:          mtu(header[atMTU]),
		readsIn:      header[atReadsIn],
	}
	if version == oldestVersion {
		e.mtu = mtu2048
	}
	switch {
	case header[atQPType] != reliableConnected:
		return endpoint{}, malformed("queue pair type %d, not reliable connected", header[atQPType])
	case e.qp > maxQPNumber:
		return endpoint{}, malformed("queue pair number %#x", e.qp)
	case e.mtu < mtu256 || e.mtu > mtu4096:
		return endpoint{}, malformed("MTU code %d", e.mtu)
	}
	return e, nil
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("the peer does not speak cm=socket (it sent %s): %w", fmt.Sprintf(format, args...), syscall.EPROTO)
}

// socketPort is the TCP port of a qualifier. It wraps as it does in stock scm.
func socketPort(qualifier uint64) uint16 { return uint16(qualifier + socketPortOffset) }
