package verbs

import (
	"context"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// interruptibly gives call a copy of fd to block on, and makes it fail once ctx ends.
//
// A signal alone would not do, since the kernel restarts the interrupted call. So the copy is first
// replaced by a descriptor that can be neither read nor written. The signal is the one by which Go
// preempts goroutines, which it handles in a C host too.
func interruptibly(ctx context.Context, fd int, call func(fd int) error) error {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(own)
	pathFD, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(pathFD)

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The C library blocks the signal wherever Go runs.
	var urgent, mask unix.Sigset_t
	urgent.Val[0] = 1 << (unix.SIGURG - 1)
	if err := unix.PthreadSigmask(unix.SIG_UNBLOCK, &urgent, &mask); err != nil {
		return err
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &mask, nil) }() // it has just worked
	thread, interrupted := unix.Gettid(), make(chan struct{})
	stop := context.AfterFunc(ctx, contain.Func(func() {
		defer close(interrupted)
		// Neither can fail while the descriptors and the thread are held.
		_ = unix.Dup3(pathFD, own, unix.O_CLOEXEC)
		_ = unix.Tgkill(os.Getpid(), thread, unix.SIGURG)
	}))
	err = call(own)
	if stop() {
		return err
	}
	<-interrupted
	return context.Cause(ctx)
}
