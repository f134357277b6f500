// Package acceptor accepts TCP connections through shortages of descriptors or memory.
package acceptor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// backoff is the pause after accept fails.
const backoff = 50 * time.Millisecond

// An Acceptor is a listener that retries, and records why accept fails.
type Acceptor struct {
	tcp     *net.TCPListener
	failure atomic.Pointer[error]
}

// New wraps a listener, which the caller still closes.
func New(tcp *net.TCPListener) *Acceptor { return &Acceptor{tcp: tcp} }

// Accept returns the next connection, or nil once ctx has ended and the listener is closed or has
// passed its deadline.
func (a *Acceptor) Accept(ctx context.Context) *net.TCPConn {
	defer a.failure.Store(nil)
	for {
		conn, err := a.tcp.AcceptTCP()
		if err == nil {
			return conn
		}
		// Accept takes a descriptor before it looks for a peer, so it also fails when none is waiting.
		if a.peerWaits() {
			a.failure.Store(&err)
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return nil
		}
	}
}

func (a *Acceptor) peerWaits() (waits bool) {
	if raw, err := a.tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // nobody waits at a closed listener
			n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			waits = n > 0
		})
	}
	return waits
}

// Err returns why a peer that is waiting cannot be accepted, while that lasts.
func (a *Acceptor) Err() error {
	err := a.failure.Load()
	switch {
	case err == nil:
		return nil
	case errors.Is(*err, syscall.EMFILE), errors.Is(*err, syscall.ENFILE):
		return fmt.Errorf("%w; each connection needs a descriptor, so raise ulimit -n", *err)
	}
	return *err
}
