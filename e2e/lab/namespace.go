package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// A namespace is the path of the lab's network namespace. It has no name and
// no route out, and the kernel removes it with the last process inside.
type namespace string

// do calls f on a thread inside the namespace.
func (ns namespace) do(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		if err := ns.enter(); err != nil {
			result <- fmt.Errorf("enter the lab's network (is the lab still up?): %w", err)
			return
		}
		result <- f()
	}()
	return <-result
}

func (ns namespace) enter() error {
	f, err := os.Open(string(ns))
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Setns(int(f.Fd()), unix.CLONE_NEWNET)
}

func (ns namespace) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	err = ns.do(func() error {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		return err
	})
	return conn, err
}

// ip runs lines of ip(8) commands.
func (ns namespace) ip(ctx context.Context, commands string) error {
	return ns.do(func() error {
		cmd := exec.CommandContext(ctx, "sh", "-c", `printf '%s\n' "$1" | PATH=$PATH:/usr/sbin:/sbin ip -batch -`, "ip", commands)
		_, err := runHost(cmd)
		return err
	})
}

// A spawner is the thread that made the namespace and is the parent of every
// server in it. The kernel kills them when that thread ends, so nothing is left
// behind even if the lab's process is killed.
type spawner struct {
	ns    namespace
	calls chan func()
}

func newSpawner() (*spawner, error) {
	s := &spawner{calls: make(chan func())}
	ready := make(chan error)
	go func() {
		runtime.LockOSThread()
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			ready <- fmt.Errorf("make a network namespace (the lab needs root): %w", err)
			return
		}
		s.ns = namespace(fmt.Sprintf("/proc/%d/task/%d/ns/net", os.Getpid(), unix.Gettid()))
		ready <- nil
		for call := range s.calls {
			call()
		}
	}()
	return s, <-ready
}

func (s *spawner) start(cmd *exec.Cmd) error {
	// In a session of its own it does not get Ctrl-C, so the lab can stop it in order,
	// and it gets a full share of a busy host, which schedules by session.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}
	result := make(chan error)
	s.calls <- func() { result <- cmd.Start() }
	return <-result
}

func (s *spawner) close() { close(s.calls) }
