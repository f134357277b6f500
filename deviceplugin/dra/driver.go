// Package dra is the DRA driver: it publishes a plugin's offers in ResourceSlices, and prepares the
// claims that the scheduler allocates from them.
package dra

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
	"k8s.io/dynamic-resource-allocation/resourceslice"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin"
)

const (
	// detectInterval is how soon a feature that an upgrade of the cluster has turned on is used.
	detectInterval = 10 * time.Minute
	// handoverTimeout bounds the wait for the plugin that this one replaces.
	handoverTimeout = time.Minute
)

// Driver is the [deviceplugin.Driver]. Its zero value is ready to run.
type Driver struct {
	helper atomic.Pointer[kubeletplugin.Helper] // once it publishes
}

// Ready implements [deviceplugin.Driver].
func (d *Driver) Ready() error {
	helper := d.helper.Load()
	if helper == nil {
		return errors.New("the DRA driver has not started; see the log")
	}
	if status := helper.RegistrationStatus(); !status.GetPluginRegistered() {
		return fmt.Errorf("the DRA driver is not registered with the kubelet (is devicePlugin.kubeletDir right?) %s", status.GetError())
	}
	return nil
}

// A service answers the kubelet for one run of the driver.
type service struct {
	deviceplugin.Node

	// dir has the same path on the host.
	dir     string
	stop    context.CancelCauseFunc
	dropped chan struct{}
	current atomic.Pointer[features]
}

// Run implements [deviceplugin.Driver].
func (d *Driver) Run(ctx context.Context, node deviceplugin.Node) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &service{Node: node, dir: filepath.Join(node.DRADir, "plugins", v1alpha1.Driver), stop: stop, dropped: make(chan struct{}, 1)}
	lock, err := lockDir(ctx, s.dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	config := rest.CopyConfig(node.API)
	config.QPS = -1 // the default would hold up pods that start together
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("make an API client: %w", err)
	}
	if err := s.detectFeatures(ctx, api); err != nil {
		return err
	}
	helper, err := kubeletplugin.Start(ctx, s,
		kubeletplugin.DriverName(v1alpha1.Driver), kubeletplugin.NodeName(node.NodeName), kubeletplugin.KubeClient(api),
		kubeletplugin.PluginDataDirectoryPath(s.dir), kubeletplugin.RegistrarDirectoryPath(filepath.Join(node.DRADir, "plugins_registry")))
	if err != nil {
		return fmt.Errorf("serve the kubelet (is devicePlugin.kubeletDir right?): %w", err)
	}
	defer helper.Stop()
	d.helper.Store(helper)
	defer d.helper.Store(nil)
	return s.publish(ctx, helper, api)
}

// lockDir waits for a predecessor to exit, which removes its sockets by name.
func lockDir(ctx context.Context, dir string) (*os.File, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the driver's folder (is --dra-dir right?): %w", err)
	}
	if err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, handoverTimeout, true, func(context.Context) (bool, error) {
		return unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil, nil
	}); err != nil {
		return nil, errors.Join(fmt.Errorf("wait for the node's other plugin to unlock %s: %w", dir, err), lock.Close())
	}
	return lock, nil
}

func (s *service) publish(ctx context.Context, helper *kubeletplugin.Helper, api kubernetes.Interface) error {
	detections := time.NewTicker(detectInterval)
	defer detections.Stop()
	for {
		offers, changed := s.Offers()
		pools := map[string]resourceslice.Pool{s.NodeName: poolOf(s.devices(offers))}
		if err := helper.PublishResources(ctx, resourceslice.DriverResources{Pools: pools}); err != nil {
			return fmt.Errorf("publish the node's ResourceSlices: %w", err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-changed:
			continue
		case <-s.dropped:
		case <-detections.C:
		}
		if err := s.detectFeatures(ctx, api); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Keeping the last answer")
		}
	}
}

// HandleError implements [kubeletplugin.DRAPlugin].
func (s *service) HandleError(ctx context.Context, err error, msg string) {
	logr.FromContextOrDiscard(ctx).Error(err, msg)
	if !errors.Is(err, kubeletplugin.ErrRecoverable) {
		s.stop(fmt.Errorf("%s: %w", msg, err))
	}
	if _, dropped := errors.AsType[*resourceslice.DroppedFieldsError](err); dropped {
		select {
		case s.dropped <- struct{}{}:
		default:
		}
	}
}
