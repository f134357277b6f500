package iwarp

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func (qp *queuePair) Connect(addr netip.Addr, qualifier uint64, privateData []byte) error {
	d := qp.device
	if err := qp.claim(); err != nil {
		return err
	}
	if !d.reserveSocket() {
		qp.used.Store(false)
		return fmt.Errorf("the soft device is at its limit of %d connections; close some: %w", d.policy.maxConnections, syscall.EMFILE)
	}
	// Peer-to-peer mode (RFC 6581 section 9.2) lets either end send first.
	request := &wire.Startup{
		Revision: 2, CRC: d.config.CRC,
		Enhanced: true, IRD: uint16(qp.config.ReadsIn), ORD: uint16(qp.config.ReadsOut),
		PeerToPeer: true, WriteRTR: true,
		PrivateData: slices.Clone(privateData),
	}
	d.goroutines.Go(contain.Func(func() { qp.initiate(netip.AddrPortFrom(addr.Unmap(), transport.Port(qualifier)), request) }))
	return nil
}

func (qp *queuePair) initiate(peer netip.AddrPort, request *wire.Startup) {
	s, err := qp.dial(peer)
	if err != nil {
		qp.notifyFailure(dialFailure(err))
		return
	}
	var reply wire.Startup
	err = s.handshakeIO(qp.ctx, func() (err error) {
		if err = s.writeStartup(request); err == nil {
			reply, err = s.readStartup(true)
		}
		return err
	})
	if failure := replyFailure(&reply, err); failure != nil {
		s.close()
		qp.notifyFailure(*failure)
		return
	}
	agreed := connParams{crc: request.CRC || reply.CRC, readsIn: qp.config.ReadsIn, readsOut: qp.config.ReadsOut, startMode: sendFirst}
	if reply.Enhanced { // RFC 6581 section 9.1
		agreed.readsIn = min(max(agreed.readsIn, int(reply.ORD)), maxReads)
		agreed.readsOut = min(agreed.readsOut, int(reply.IRD))
	}
	qp.serve(s, agreed, reply.PrivateData)
}

// dial uses up the reservation that Connect made.
func (qp *queuePair) dial(peer netip.AddrPort) (*socket, error) {
	d := qp.device
	dialer := net.Dialer{KeepAlive: -1, Control: shareSourcePort}
	dialer.SetMultipathTCP(false)
	var source netip.AddrPort
	if !d.config.AnyAddr {
		source = netip.AddrPortFrom(d.config.Addr, 0)
	}
	tcp, err := dialer.DialTCP(qp.ctx, "tcp", source, peer)
	if err != nil {
		d.releaseSocket()
		return nil, err
	}
	return d.newSocket(tcp)
}

// shareSourcePort keeps outgoing connections from using ports up, or taking
// them from listeners: DAT programs choose qualifiers in the ephemeral range.
func shareSourcePort(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
	})
}

func dialFailure(err error) transport.ConnEvent {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET):
		return transport.ConnEvent{Kind: transport.Refused, Err: fmt.Errorf("%w; start the server first, and check its port and IA", err)}
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return transport.ConnEvent{Kind: transport.Unreachable, Resolving: true, Err: fmt.Errorf("%w; each connection needs a descriptor, so raise ulimit -n", err)}
	default:
		return transport.ConnEvent{
			Kind:      transport.Unreachable,
			Resolving: !errors.Is(err, syscall.ETIMEDOUT),
			Err:       fmt.Errorf("%w; check the address, routes and network policy", err),
		}
	}
}

// replyFailure is nil if the reply opens a connection.
func replyFailure(reply *wire.Startup, err error) *transport.ConnEvent {
	kind := transport.Refused
	switch {
	case errors.Is(err, syscall.ETIMEDOUT), errors.Is(err, syscall.EHOSTUNREACH):
		kind, err = transport.Unreachable, fmt.Errorf("wait for the MPA reply: %w", err)
	case err != nil:
		err = fmt.Errorf("wait for the MPA reply: %w; check that an iWARP server owns the port and is below its connection limit", err)
	case reply.Rejected && len(reply.PrivateData) > 0:
		return &transport.ConnEvent{Kind: transport.PeerRejected, PrivateData: bytes.TrimPrefix(reply.PrivateData, []byte(transport.RejectHeader))}
	case reply.Rejected:
		err = errors.New("the peer's iWARP stack rejected the request; check its backlog and MPA settings")
	case reply.Markers:
		err = errors.New("the peer requires MPA markers, which soft iWARP lacks; turn them off there")
	case reply.PeerToPeer && !reply.WriteRTR:
		err = errors.New("the peer does not take an RDMA write as the ready-to-receive message; allow that there")
	default:
		return nil
	}
	return &transport.ConnEvent{Kind: kind, Err: err}
}
