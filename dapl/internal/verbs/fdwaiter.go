//go:build cgo

package verbs

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxBlockTime is how long a wait may block its thread. The Go scheduler lets a system call keep
// its processor for that long, provided that another is idle.
const maxBlockTime = 10 * time.Millisecond

// blockedThreads counts the waits of this process that block a thread.
var blockedThreads atomic.Int32

var eventfdIncrement = binary.NativeEndian.AppendUint64(nil, 1)

// An fdWaiter waits for a descriptor that a C library owns.
//
// A wait first blocks in ppoll, from which the kernel wakes the thread that wants the event. The
// netpoller would add the scheduler's work and, for a C caller, a second thread. Only a long wait,
// or one that would take the last processor, moves to the netpoller. That watches an epoll set
// which the descriptor joins only then, so events that end a blocking wait do not wake it.
type fdWaiter struct {
	watched    [2]unix.PollFd // the descriptor, and the eventfd that wake writes to
	wakeCount  [8]byte        // what is read from that
	maxBlocked int32

	set     *os.File
	setFD   int
	parked  syscall.RawConn    // of set
	isReady func(uintptr) bool // kept here so that a wait allocates nothing
}

func newFDWaiter(fd int) (*fdWaiter, error) {
	wakeFD, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, err
	}
	s := &fdWaiter{
		watched:    [...]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(wakeFD), Events: unix.POLLIN}},
		maxBlocked: int32(runtime.GOMAXPROCS(0) - 1),
	}
	s.isReady = func(uintptr) bool { return s.poll(0) }
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// openSet is put off until a wait is long, since a program may have more queues than descriptors to spare.
func (s *fdWaiter) openSet() error {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	err = errors.Join(
		unix.SetNonblock(fd, true), // or NewFile would not give it to the netpoller
		unix.EpollCtl(fd, unix.EPOLL_CTL_ADD, s.wakeFD(), &unix.EpollEvent{Events: unix.EPOLLIN}),
	)
	set := os.NewFile(uintptr(fd), "epoll set")
	if err == nil {
		s.parked, err = set.SyscallConn()
	}
	if err != nil {
		return errors.Join(err, set.Close())
	}
	s.set, s.setFD = set, fd
	return nil
}

// wait returns once the descriptor is readable, which it reports, or wake has been called.
// Calls to it overlap neither each other nor close.
func (s *fdWaiter) wait() (readable bool, err error) {
	ready := blockedThreads.Add(1) <= s.maxBlocked && s.poll(maxBlockTime)
	blockedThreads.Add(-1)
	if !ready {
		if err := s.park(); err != nil {
			return false, err
		}
	}
	if wakeFD := s.watched[1]; wakeFD.Revents != 0 {
		_, _ = unix.Read(int(wakeFD.Fd), s.wakeCount[:]) // it is readable, and has no other reader
	}
	return s.watched[0].Revents != 0, nil
}

func (s *fdWaiter) park() error {
	for s.set == nil && s.openSet() != nil { // out of descriptors, a thread has to do
		if s.poll(time.Second) {
			return nil
		}
	}
	fd := int(s.watched[0].Fd)
	if err := unix.EpollCtl(s.setFD, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN}); err != nil {
		return err
	}
	return errors.Join(s.parked.Read(s.isReady), unix.EpollCtl(s.setFD, unix.EPOLL_CTL_DEL, fd, nil))
}

// poll reports whether either descriptor is ready within the timeout. A signal cuts that short.
func (s *fdWaiter) poll(timeout time.Duration) bool {
	for limit := unix.NsecToTimespec(timeout.Nanoseconds()); ; limit = (unix.Timespec{}) {
		if n, err := unix.Ppoll(s.watched[:], &limit, nil); !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

func (s *fdWaiter) wakeFD() int { return int(s.watched[1].Fd) }

// wake ends the current wait, or else the next. It must not follow close.
func (s *fdWaiter) wake() {
	_, _ = unix.Write(s.wakeFD(), eventfdIncrement) // it fails only if 2^64 wakes are pending
}

func (s *fdWaiter) close() (err error) {
	if s.set != nil {
		err = s.set.Close()
	}
	return errors.Join(err, unix.Close(s.wakeFD()))
}
