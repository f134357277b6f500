// Package lab runs QEMU guests with the kernel's real RDMA drivers, and a
// Kubernetes cluster on them, on one Linux machine without RDMA hardware.
// It needs root, and only one lab runs at a time. See docs/lab.md.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
)

// ShareMount is where every guest sees [Lab.Share].
const ShareMount = "/share"

const maxGuests = 9

// Config says what to start.
type Config struct {
	// Guests is their number, at most nine.
	Guests int
	// Share is a host folder for the guests to read and write. The default is a new, empty one.
	Share string
	// Progress receives a line for each slow step. The default is standard error.
	Progress io.Writer
}

// Lab is a set of running guests. Its methods, except Close, are safe for concurrent use.
type Lab struct {
	Guests []*Guest
	// Share is the host's side of [ShareMount].
	Share string
	// Checkout is the source tree. Guests see it, read-only, at the same path.
	Checkout string

	dir      string // logs and state; kept until the next start
	progress io.Writer
	lock     *os.File
	spawner  *spawner
	machine  *machine

	// running ends, with the reason, when the lab closes or one of its servers exits.
	running context.Context // It is the lab's lifetime.
	stop    context.CancelCauseFunc
	servers sync.WaitGroup
}

// Start boots the guests and returns when all take commands. The context bounds
// only the start: the lab runs until Close, or until this process ends in any way.
func Start(ctx context.Context, config Config) (*Lab, error) {
	if config.Guests < 1 || config.Guests > maxGuests {
		return nil, fmt.Errorf("start the lab: %d guests asked for; choose 1 to %d", config.Guests, maxGuests)
	}
	l, err := open(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("start the lab: %w", err)
	}
	if err := l.boot(ctx, config.Guests); err != nil {
		l.Close()
		return nil, fmt.Errorf("start the lab: %w", err)
	}
	return l, nil
}

func newLab(ctx context.Context, config Config) (l *Lab, err error) {
	l = &Lab{Share: config.Share, progress: cmp.Or[io.Writer](config.Progress, os.Stderr)}
	if l.Checkout, err = Checkout(ctx); err != nil {
		return nil, err
	}
	if l.dir, err = cachePath("run"); err != nil {
		return nil, err
	}
	l.running, l.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	return l, nil
}

// open returns a lab that has no guests yet.
func open(ctx context.Context, config Config) (*Lab, error) {
	l, err := newLab(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := l.setUp(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// setUp takes the lab's lock and makes its folders and its namespace.
func (l *Lab) setUp(ctx context.Context) (err error) {
	if l.lock, err = tryLock(l.dir + ".lock"); errors.Is(err, errLocked) {
		return errors.New("a lab is already running; wait for it or, if `make lab-up` started it, run `make lab-down`")
	} else if err != nil {
		return err
	}
	if err := l.lock.Truncate(0); err != nil { // see Publish
		return err
	}
	if err := os.RemoveAll(l.dir); err != nil {
		return err
	}
	if err := os.Mkdir(l.dir, 0o700); err != nil {
		return err
	}
	if l.Share == "" {
		l.Share = l.path("share")
		// Like /tmp, so that commands of any user can leave files.
		if err := errors.Join(os.Mkdir(l.Share, 0o700), os.Chmod(l.Share, os.ModeSticky|os.ModePerm)); err != nil {
			return err
		}
	}
	spawner, err := newSpawner()
	if err != nil {
		return err
	}
	l.spawner = spawner
	if err := spawner.ns.ip(ctx, bridges()); err != nil {
		return fmt.Errorf("make the networks: %w", err)
	}
	return os.Symlink(string(spawner.ns), l.path("netns"))
}

// boot starts the guests, with any further drives as /dev/vdb, /dev/vdc...
func (l *Lab) boot(ctx context.Context, guests int, drives ...drive) error {
	if err := l.prepareMachine(ctx); err != nil {
		return err
	}
	defer step(l.progress, "booting %d guest(s)", guests)()
	l.Guests = newGuests(l.spawner.ns, guests)
	return l.eachGuest(ctx, func(ctx context.Context, g *Guest) error {
		return l.bootGuest(ctx, l.running, g, drives)
	})
}

// Close stops everything that the lab started. Its logs stay until the next start.
func (l *Lab) Close() {
	l.stop(errors.New("the lab was closed"))
	l.servers.Wait()
	if l.spawner != nil {
		l.spawner.close()
		l.spawner = nil
	}
	if l.lock != nil {
		_ = l.lock.Close()
	}
}

// Wait returns nil when ctx ends, or the reason if a guest or server ends first.
func (l *Lab) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-l.running.Done():
		return context.Cause(l.running)
	}
}

func (l *Lab) path(elem ...string) string { return filepath.Join(l.dir, filepath.Join(elem...)) }

func (l *Lab) eachGuest(ctx context.Context, f func(context.Context, *Guest) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, g := range l.Guests {
		group.Go(func() error { return f(ctx, g) })
	}
	return group.Wait()
}
