package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"
)

// Reboot resets a node's machine with its containers running, as a power cut would but with the
// disks flushed. It returns when the node's servers have been started again, before its pods have.
func (c *Cluster) Reboot(ctx context.Context, g *Guest) error {
	// The process that supervises the servers does the work. After an Attach, that is another process.
	if err := os.WriteFile(c.rebootRequest(g), nil, 0o600); err != nil {
		return err
	}
	return c.await(ctx, g.Name+" to reboot", func(context.Context) error {
		if _, err := os.Stat(c.rebootRequest(g)); !errors.Is(err, fs.ErrNotExist) {
			return errors.New("it is not back yet")
		}
		return nil
	})
}

func (c *Cluster) rebootRequest(g *Guest) string { return c.path(g.Name + ".reboot") }

// runNode starts a node's servers, and starts them again after each Reboot.
func (c *Cluster) runNode(ctx context.Context, g *Guest) error {
	lifetime, stopServers := context.WithCancel(c.running)
	if err := errors.Join(c.startNode(ctx, lifetime, g), os.RemoveAll(c.rebootRequest(g))); err != nil {
		stopServers()
		return err
	}
	c.servers.Go(func() {
		for lifetime.Err() == nil {
			if _, err := os.Stat(c.rebootRequest(g)); err == nil {
				break
			}
			time.Sleep(250 * time.Millisecond)
		}
		stopServers()
		if c.running.Err() != nil {
			return
		}
		if err := c.reboot(c.running, g); err != nil {
			c.stop(fmt.Errorf("reboot %s: %w", g.Name, err))
		}
	})
	return nil
}

func (c *Cluster) reboot(ctx context.Context, g *Guest) error {
	ctx, cancel := context.WithTimeout(ctx, startupTimeout)
	defer cancel()
	// The disks have no journal.
	if _, err := g.Exec(ctx, "sh", "-ec", "fsfreeze --freeze /var/lib/containerd; fsfreeze --freeze /"); err != nil {
		return err
	}
	// At all other times a reboot ends QEMU, so that a kernel panic is noticed.
	if err := c.sendQMP(ctx, g, `{"execute": "set-action", "arguments": {"reboot": "reset"}}`, `{"execute": "system_reset"}`); err != nil {
		return err
	}
	if err := c.await(ctx, g.Name+" to boot", func(ctx context.Context) error {
		_, err := g.Exec(ctx, "test", "!", "-e", "/run/containerd")
		return err
	}); err != nil {
		return err
	}
	if err := c.sendQMP(ctx, g, `{"execute": "set-action", "arguments": {"reboot": "shutdown"}}`); err != nil {
		return err
	}
	return c.runNode(ctx, g)
}

// Pause stops a node's machine for a while, as a host that is short of processors does. The guest's clock
// shows the gap, which it would not if QEMU were asked to stop it.
func (c *Cluster) Pause(ctx context.Context, g *Guest, length time.Duration) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.path(g.monitorSocket()))
	if err != nil {
		return err
	}
	defer conn.Close()
	socket, err := conn.(*net.UnixConn).File()
	if err != nil {
		return err
	}
	defer socket.Close()
	qemu, err := syscall.GetsockoptUcred(int(socket.Fd()), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return fmt.Errorf("find the process of %s: %w", g.Name, err)
	}
	if err := syscall.Kill(int(qemu.Pid), syscall.SIGSTOP); err != nil {
		return fmt.Errorf("pause %s: %w", g.Name, err)
	}
	time.Sleep(length)
	return syscall.Kill(int(qemu.Pid), syscall.SIGCONT)
}

func (g *Guest) monitorSocket() string { return g.Name + ".qmp" }

// sendQMP sends commands in QEMU's machine protocol.
func (c *Cluster) sendQMP(ctx context.Context, g *Guest, commands ...string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.path(g.monitorSocket()))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	replies := json.NewDecoder(conn)
	for _, command := range append([]string{`{"execute": "qmp_capabilities"}`}, commands...) {
		if _, err := fmt.Fprintln(conn, command); err != nil {
			return err
		}
		// The greeting and events come between the replies.
		var reply struct{ Return, Error json.RawMessage }
		for reply.Return == nil {
			if err := replies.Decode(&reply); err != nil {
				return fmt.Errorf("read QEMU's reply to %s: %w", command, err)
			}
			if reply.Error != nil {
				return fmt.Errorf("QEMU refused %s: %s", command, reply.Error)
			}
		}
	}
	return nil
}
