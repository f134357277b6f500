// Package netns gives tests and benchmarks a network namespace of their own, for programs that
// listen on fixed ports of every address.
package netns

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
)

// Addr is the namespace's one address outside loopback. It leads nowhere else.
const Addr = "198.51.100.1"

const insideVariable = "KUBEDAPL_TEST_NETNS"

// Inside reports whether [Rerun] started this process, or one of its ancestors.
func Inside() bool { return os.Getenv(insideVariable) != "" }

// Rerun runs this program again in a new namespace, with more variables. That run calls [Configure].
func Rerun(ctx context.Context, env ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	inner := exec.CommandContext(ctx, self, os.Args[1:]...)
	inner.Stdout, inner.Stderr = os.Stdout, os.Stderr
	inner.Env = slices.Concat(os.Environ(), env, []string{insideVariable + "=1"})
	inner.Cancel = func() error { return inner.Process.Signal(syscall.SIGTERM) }
	inner.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGTERM}
	if uid := os.Getuid(); uid != 0 {
		inner.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		inner.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: uid, Size: 1}}
		inner.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := inner.Start(); err != nil {
		return fmt.Errorf("make a network namespace (allow user namespaces, or run as root): %w", err)
	}
	return inner.Wait()
}

// Configure brings up the loopback interface and [Addr], unless an ancestor has.
func Configure() error {
	lo, err := netlink.LinkByName("lo")
	if err != nil || lo.Attrs().Flags&net.FlagUp != 0 {
		return err
	}
	pair := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "peer0"}
	pair.Name = "eth0"
	if err := netlink.LinkAdd(pair); err != nil {
		return fmt.Errorf("add a veth pair to the namespace: %w", err)
	}
	peer, err := netlink.LinkByName(pair.PeerName)
	if err != nil {
		return err
	}
	addr := &netlink.Addr{IPNet: &net.IPNet{IP: net.ParseIP(Addr), Mask: net.CIDRMask(30, 32)}}
	return errors.Join(netlink.AddrAdd(pair, addr), netlink.LinkSetUp(pair), netlink.LinkSetUp(peer), netlink.LinkSetUp(lo), reserveStockPorts())
}

// reserveStockPorts keeps outgoing connections off the fixed ports of stock uDAPL's programs, which lie in the
// ephemeral range. A socket that is only bound does that, and lets another with SO_REUSEADDR listen there.
func reserveStockPorts() error {
	const limitTest, dtest, count = 43414, 45248, 128
	var ports []int
	for i := range count {
		ports = append(ports, limitTest+i, dtest+i)
	}
	for _, port := range ports {
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err == nil {
			err = errors.Join(syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(socket, &syscall.SockaddrInet4{Port: port}))
		}
		if err != nil {
			return fmt.Errorf("reserve TCP port %d: %w", port, err)
		}
	}
	return nil
}
