package iwarp

import (
	"io"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A stream is a TCP connection as the data path uses it. No method blocks.
type stream interface {
	// read fills first and then second. Zero bytes mean that none are ready.
	read(first, second []byte) (int, error)
	// write takes what fits, which may be nothing, of at most maxPieces pieces.
	write(pieces [][]byte) (int, error)
	// unsent counts written bytes that have yet to leave this host.
	unsent() int
	// peerClosed reports whether the peer has closed, even behind unread bytes.
	peerClosed() bool
	// suppressWakeups sets whether readLoop stays asleep when only a little data arrives.
	suppressWakeups(on bool)
	// interrupt makes the connection's reader look at its state again.
	interrupt()
}

const maxPieces = 64

func (s *socket) read(first, second []byte) (int, error) {
	vector := []unix.Iovec{iovec(first), iovec(second)}
	if len(first) == 0 {
		vector = vector[1:]
	}
	n, errno := s.transfer(inbound, vector)
	switch {
	case errno == unix.EAGAIN:
		return 0, nil
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	syncForRaceDetector()
	return n, nil
}

// write is writev without the SIGPIPE, which would kill a C host.
func (s *socket) write(pieces [][]byte) (int, error) {
	var vector [maxPieces]unix.Iovec
	for i, piece := range pieces {
		vector[i] = iovec(piece)
	}
	syncForRaceDetector()
	n, errno := s.transfer(outbound, vector[:len(pieces)])
	switch errno {
	case 0:
		return n, nil
	case unix.EAGAIN:
		return 0, nil
	default:
		return 0, errno
	}
}

// transfer bypasses the scheduler, as the socket does not block, and the
// wrappers of package unix, which allocate.
func (s *socket) transfer(way direction, vector []unix.Iovec) (int, unix.Errno) {
	message := unix.Msghdr{Iov: &vector[0]}
	message.SetIovlen(len(vector))
	for {
		var n uintptr
		var errno unix.Errno
		if len(vector) == 1 {
			n, _, errno = unix.RawSyscall6(way.single, uintptr(s.fd), uintptr(unsafe.Pointer(vector[0].Base)), uintptr(vector[0].Len), way.flags, 0, 0)
		} else {
			n, _, errno = unix.RawSyscall(way.vectored, uintptr(s.fd), uintptr(unsafe.Pointer(&message)), way.flags)
		}
		if errno != unix.EINTR {
			return int(n), errno
		}
	}
}

// A direction has two system calls. That for a single piece is the cheaper.
type direction struct{ single, vectored, flags uintptr }

var (
	inbound  = direction{unix.SYS_RECVFROM, unix.SYS_RECVMSG, 0}
	outbound = direction{unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.MSG_NOSIGNAL}
)

func iovec(b []byte) unix.Iovec {
	v := unix.Iovec{Base: unsafe.SliceData(b)}
	v.SetLen(len(b))
	return v
}

func (s *socket) unsent() int {
	var n int32
	if s.reportsUnsent {
		_, _, _ = unix.RawSyscall(unix.SYS_IOCTL, uintptr(s.fd), unix.SIOCOUTQNSD, uintptr(unsafe.Pointer(&n)))
	}
	return int(n)
}

// suppressWakeups raises the number of bytes that make the socket readable, which a read
// that does not block ignores. Lowering it wakes the reader if bytes are waiting.
func (s *socket) suppressWakeups(on bool) {
	bytes := 1
	if on {
		bytes = 32 << 10 // more would make the kernel grow the socket's buffer
	}
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes)
}

func (s *socket) peerClosed() bool { return s.ready(unix.POLLRDHUP) != 0 }

// ready returns which of the events, or of the error events, hold now.
func (s *socket) ready(events int16) int16 {
	fds := [...]unix.PollFd{{Fd: int32(s.fd), Events: events}}
	for {
		if _, err := unix.Ppoll(fds[:], &unix.Timespec{}, nil); err != unix.EINTR {
			return fds[0].Revents
		}
	}
}
