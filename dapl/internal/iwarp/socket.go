package iwarp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
)

// A socket is one TCP connection, counted against its device's limit.
type socket struct {
	device        *device
	tcp           *net.TCPConn
	raw           syscall.RawConn // parks goroutines in the netpoller
	fd            int             // valid until close
	reportsUnsent bool

	mu      sync.Mutex
	closing bool // readLoop has ended, so deadlines are no longer used as interrupts
}

var pastDeadline = time.Unix(1, 0)

// newSocket takes over tcp and its reservation, even if it fails. Package net
// has already turned Nagle's algorithm off.
func (d *device) newSocket(tcp *net.TCPConn) (*socket, error) {
	s := &socket{device: d, tcp: tcp}
	var err error
	if s.raw, err = tcp.SyscallConn(); err == nil {
		err = s.raw.Control(func(fd uintptr) { s.fd = int(fd) })
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("set up TCP socket: %w", err)
	}
	// Sandboxed kernels lack some of these options, and are usable without them.
	timeout := d.policy.ackTimeout
	_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: true, Idle: timeout / 2, Interval: timeout / 6, Count: 3})
	_ = unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(timeout.Milliseconds()))
	// With this, the socket is writable only when all it was given has left.
	s.reportsUnsent = unix.SetsockoptInt(s.fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 1) == nil
	return s, nil
}

func (s *socket) close() {
	_ = s.tcp.Close()
	s.device.releaseSocket()
}

func (s *socket) interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		_ = s.tcp.SetReadDeadline(pastDeadline)
	}
}

// stopInterrupts keeps a late interrupt from cutting linger short.
func (s *socket) stopInterrupts() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = true
}

// handshakeIO runs the blocking I/O of the MPA handshake, which fails if ctx ends first.
func (s *socket) handshakeIO(ctx context.Context, exchange func() error) error {
	stop := context.AfterFunc(ctx, contain.Func(func() { _ = s.tcp.SetDeadline(pastDeadline) }))
	err := exchange()
	if !stop() && err == nil {
		return ctx.Err()
	}
	return err
}

func (s *socket) writeStartup(frame *wire.Startup) error {
	_, err := s.tcp.Write(frame.Append(nil))
	return err
}

// readStartup reads one frame, and not a byte of what follows it.
func (s *socket) readStartup(reply bool) (wire.Startup, error) {
	var header [wire.StartupHeaderSize]byte
	if _, err := io.ReadFull(s.tcp, header[:]); err != nil {
		return wire.Startup{}, err
	}
	size, err := wire.StartupSize(header)
	if err != nil {
		return wire.Startup{}, err
	}
	b := make([]byte, size)
	if _, err := io.ReadFull(s.tcp, b[copy(b, header[:]):]); err != nil {
		return wire.Startup{}, err
	}
	frame, err := wire.ParseStartup(b)
	if err == nil && frame.Reply != reply {
		err = errors.New("the peer mixed up MPA's request and reply")
	}
	return frame, err
}

// awaitData waits for a byte and leaves it unread.
func (s *socket) awaitData() error {
	var n int
	var peekErr error
	err := s.raw.Read(func(uintptr) bool {
		n, _, peekErr = unix.Recvfrom(s.fd, make([]byte, 1), unix.MSG_PEEK)
		return !errors.Is(peekErr, unix.EAGAIN)
	})
	if err = errors.Join(err, peekErr); err == nil && n == 0 {
		return io.EOF
	}
	return err
}

// linger sends the last bytes and closes once the peer has. To close a socket
// with unread data would reset it, and lose what the peer has yet to get.
func (s *socket) linger(last []byte) {
	defer s.close()
	_ = s.tcp.SetDeadline(time.Now().Add(s.device.policy.lingerTimeout))
	discarding := make(chan struct{})
	go contain.Run(func() {
		defer close(discarding)
		_, _ = io.Copy(io.Discard, s.tcp)
	})
	var err error
	if len(last) > 0 {
		_, err = s.tcp.Write(last)
	}
	if err == nil {
		_ = s.tcp.CloseWrite()
	}
	<-discarding
	if err != nil || s.unsent() > 0 {
		_ = s.tcp.SetLinger(0) // a FIN would wait forever behind what the peer does not read
	}
}
