package verbs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socketCounts are the bytes that a TCP socket has received.
type socketCounts struct {
	received uint64
	unread   uint32
}

var errSocketGone = errors.New("the socket is closed")

// diagRequest is a netlink header and struct inet_diag_req_v2; see sock_diag(7).
type diagRequest struct {
	Header                          unix.NlMsghdr
	Family, Protocol, Extensions, _ uint8
	States                          uint32
	LocalPort, PeerPort             [2]byte
	Local, Peer                     [16]byte
	Interface                       uint32
	Cookie                          uint64
}

const (
	diagInfo     = 2  // INET_DIAG_INFO, a struct tcp_info
	diagSize     = 72 // struct inet_diag_msg
	diagAtState  = 1
	diagAtUnread = 56
)

// inspectSocket looks up an established TCP socket of this namespace, even one
// that the kernel owns. It needs no privilege.
func inspectSocket(local, peer netip.AddrPort) (socketCounts, error) {
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, Extensions: 1 << (diagInfo - 1), Cookie: ^uint64(0)}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if local.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.LocalPort[:], local.Port())
	binary.BigEndian.PutUint16(request.PeerPort[:], peer.Port())
	copy(request.Local[:], local.Addr().AsSlice())
	copy(request.Peer[:], peer.Addr().AsSlice())

	reply, err := askSockDiag(request)
	if err != nil {
		return socketCounts{}, fmt.Errorf("inspect a TCP socket: %w", err)
	}
	// Once the connection is gone the lookup finds its listener, or its TIME_WAIT socket.
	if reply[diagAtState] != unix.BPF_TCP_ESTABLISHED {
		return socketCounts{}, errSocketGone
	}
	const atReceived = int(unsafe.Offsetof(unix.TCPInfo{}.Bytes_received)) + unix.SizeofRtAttr
	for attrs := reply[diagSize:]; len(attrs) >= atReceived+8; {
		if binary.NativeEndian.Uint16(attrs[2:]) == diagInfo {
			return socketCounts{binary.NativeEndian.Uint64(attrs[atReceived:]), binary.NativeEndian.Uint32(reply[diagAtUnread:])}, nil
		}
		size := max(int(binary.NativeEndian.Uint16(attrs)), unix.SizeofRtAttr)
		attrs = attrs[min(len(attrs), (size+unix.RTA_ALIGNTO-1)&^(unix.RTA_ALIGNTO-1)):]
	}
	return socketCounts{}, fmt.Errorf("inspect a TCP socket: %w", errors.ErrUnsupported)
}

// askSockDiag returns a struct inet_diag_msg and its attributes.
func askSockDiag(request diagRequest) ([]byte, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	buf, err := binary.Append(make([]byte, 0, 4096), binary.NativeEndian, request)
	if err != nil {
		return nil, err
	}
	// The kernel answers before the write returns.
	if _, err := unix.Write(fd, buf); err != nil {
		return nil, err
	}
	n, err := unix.Read(fd, buf[:cap(buf)])
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(buf[:n])
	if err != nil {
		return nil, err
	}
	if len(messages) == 0 || messages[0].Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(messages[0].Data) < diagSize {
		return nil, errors.ErrUnsupported
	}
	return messages[0].Data, nil
}
