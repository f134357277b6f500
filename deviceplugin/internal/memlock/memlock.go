// Package memlock lifts the limit on locked memory for containers that hold RDMA devices. Registered
// memory counts against that limit, and neither a pod's spec nor a device plugin's answer can set it,
// so this is a plugin for the runtime's Node Resource Interface.
package memlock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/containerd/nri/pkg/api"
	"github.com/containerd/nri/pkg/stub"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/version"
)

const (
	rlimit = "RLIMIT_MEMLOCK"
	// index puts us last. Two plugins that set one limit fail the container, and only a later one can yield.
	index = "99"
	// handshakeTimeout bounds registration, and reconnectInterval is short because containers that start meanwhile are missed.
	handshakeTimeout  = time.Minute
	reconnectInterval = time.Second
)

// rlimitsSince is the first version of each runtime that applies an NRI plugin's limits. Earlier ones ignore them.
var rlimitsSince = map[string]*version.Version{"containerd": version.MajorMinor(1, 7).WithPatch(7), "cri-o": version.MajorMinor(1, 29)}

// Run serves the runtime at socket until ctx ends, outlasting its restarts. It calls
// report with nil when limits are being lifted, and with the reason when they are not.
func Run(ctx context.Context, socket string, report func(error)) {
	for {
		err := serve(ctx, socket, func() { report(nil) })
		if ctx.Err() != nil {
			return
		}
		report(err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(reconnectInterval):
		}
	}
}

func serve(ctx context.Context, socket string, working func()) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return fmt.Errorf("the runtime offers no NRI: %w", err)
	}
	defer func() { _ = conn.Close() }()

	session, end := context.WithCancelCause(ctx)
	defer end(nil)
	h := &handler{synchronized: make(chan struct{}, 1), refuse: end, inherited: ownLimit()}
	plugin, err := stub.New(h, stub.WithPluginName("kubedapl"), stub.WithPluginIdx(index), stub.WithConnection(conn), stub.WithLogger(silent{}),
		stub.WithOnClose(func() { end(errors.New("the runtime closed its NRI connection")) }))
	if err != nil {
		return fmt.Errorf("make the NRI plugin: %w", err)
	}
	// Run has no deadline while it waits to be configured, so it is not waited for.
	go func() { end(fmt.Errorf("the NRI connection ended: %w", plugin.Run(session))) }()

	select {
	case <-h.synchronized:
		working()
		<-session.Done()
	case <-session.Done():
	case <-time.After(handshakeTimeout):
		return fmt.Errorf("the runtime did not accept the NRI plugin within %s", handshakeTimeout)
	}
	return context.Cause(session)
}

type handler struct {
	synchronized chan struct{}
	refuse       func(error)
	// inherited is the runtime's default, which some runtimes show to plugins as if an earlier one had set it.
	inherited unix.Rlimit
}

func (h *handler) Configure(_ context.Context, _, runtime, runtimeVersion string) (stub.EventMask, error) {
	have, err := version.ParseGeneric(runtimeVersion)
	if since := rlimitsSince[strings.ToLower(runtime)]; err == nil && since != nil && have.LessThan(since) {
		tooOld := fmt.Errorf("%s %s ignores limits set through NRI, which takes %s", runtime, runtimeVersion, since)
		h.refuse(tooOld)
		return 0, tooOld
	}
	return 0, nil // the events that we have methods for
}

// Synchronize is the runtime's last step before it asks us about new containers.
func (h *handler) Synchronize(context.Context, []*api.PodSandbox, []*api.Container) ([]*api.ContainerUpdate, error) {
	select {
	case h.synchronized <- struct{}{}:
	default:
	}
	return nil, nil
}

// CreateContainer never returns an error, which would keep any container on the node from starting.
func (h *handler) CreateContainer(_ context.Context, _ *api.PodSandbox, container *api.Container) (*api.ContainerAdjustment, []*api.ContainerUpdate, error) {
	holdsRDMA := slices.ContainsFunc(container.GetLinux().GetDevices(), func(device *api.LinuxDevice) bool {
		return strings.HasPrefix(device.GetPath(), "/dev/infiniband/uverbs")
	})
	limited := slices.ContainsFunc(container.GetRlimits(), func(limit *api.POSIXRlimit) bool {
		isDefault := limit.GetSoft() == h.inherited.Cur && limit.GetHard() == h.inherited.Max
		return limit.GetType() == rlimit && (!isDefault || limit.GetSoft() == unix.RLIM_INFINITY)
	})
	if !holdsRDMA || limited {
		return nil, nil, nil
	}
	adjustment := &api.ContainerAdjustment{}
	adjustment.AddRlimit(rlimit, unix.RLIM_INFINITY, unix.RLIM_INFINITY)
	return adjustment, nil, nil
}

// IsUnlimited reports whether the runtime has no limit to hand down.
func IsUnlimited() bool { return ownLimit().Cur == unix.RLIM_INFINITY }

// ownLimit is the runtime's default, since our container holds no RDMA device.
func ownLimit() (limit unix.Rlimit) {
	_ = unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) // fails only for an unknown resource
	return limit
}

// silent replaces the stub's logger, which would repeat every attempt. Failures reach the caller of Run.
type silent struct{}

func (silent) Debugf(context.Context, string, ...any) {}
func (silent) Infof(context.Context, string, ...any)  {}
func (silent) Warnf(context.Context, string, ...any)  {}
func (silent) Errorf(context.Context, string, ...any) {}
