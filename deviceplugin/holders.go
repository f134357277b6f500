package deviceplugin

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	podresourcesapi "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// The kubelet is asked for its pods at once when its checkpoint shows an allocation, then ever less often
// until it lists the pod. Nothing announces that a pod has ended, so it is never left longer than slowestPoll.
const (
	fastestPoll = 50 * time.Millisecond
	slowestPoll = 10 * time.Second
)

// A holder is a container and the device IDs that it has of one resource, or the DRA devices of one claim.
type holder struct {
	grant     v1alpha1.Grant // without ports, which depend on the current resources
	deviceIDs []string
}

// holders is the kubelet's last answer. Until there is one, published grants are left as they are.
type holders struct {
	// asked is when the kubelet was asked, or zero.
	asked time.Time
	list  []holder
}

func (h holders) known() bool { return !h.asked.IsZero() }

func (p *Plugin) expectHolders() {
	select {
	case p.claimsChanged <- struct{}{}:
	default:
	}
}

// trackHolders keeps p.holders current until ctx ends.
func (p *Plugin) trackHolders(ctx context.Context) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch for allocations (is fs.inotify.max_user_instances used up?): %w", err)
	}
	defer func() { _ = watcher.Close() }()
	if err := watcher.Add(p.pluginDir()); err != nil {
		return fmt.Errorf("watch %s (is --kubelet-dir right?): %w", p.pluginDir(), err)
	}

	failures := newFailureLog(ctx, "List the containers that hold ports")
	checkpointFailures := newFailureLog(ctx, "Find the UIDs of those containers' pods, without which each waits about a minute for its dat.conf")
	poll, delay := time.NewTimer(0), fastestPoll
	defer poll.Stop()
	var awaitsClaim bool // which the checkpoint does not show
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
			delay = min(2*delay, slowestPoll)
			awaitsClaim = awaitsClaim && delay < slowestPoll
		case <-p.claimsChanged:
			delay, awaitsClaim = fastestPoll, true
		case <-watcher.Errors: // events were lost
			delay = fastestPoll
		case event := <-watcher.Events:
			if filepath.Base(event.Name) != checkpointFile {
				continue
			}
			delay = fastestPoll
		}
		asked := time.Now()
		list, err := p.listHolders(ctx)
		failures.note(err)
		if err == nil {
			complete, err := addPodUIDs(list, filepath.Join(p.pluginDir(), checkpointFile), p.config.Settings)
			if checkpointFailures.note(err); complete && !awaitsClaim {
				delay = slowestPoll
			}
			p.holders.set(holders{asked, list})
		}
		poll.Reset(delay)
	}
}

func (p *Plugin) listHolders(ctx context.Context) ([]holder, error) {
	var pods *podresourcesapi.ListPodResourcesResponse
	socket := filepath.Join(p.config.KubeletDir, "pod-resources", "kubelet.sock")
	err := callKubelet(ctx, socket, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
		pods, err = podresourcesapi.NewPodResourcesListerClient(conn).List(ctx, &podresourcesapi.ListPodResourcesRequest{})
		return err
	})
	if err != nil {
		return nil, err
	}
	return ourHolders(pods, p.config.Settings), nil
}

// ourHolders picks out the resources that we serve, in an order that does not depend on the kubelet's.
func ourHolders(pods *podresourcesapi.ListPodResourcesResponse, settings Settings) []holder {
	var list []holder
	for _, pod := range pods.GetPodResources() {
		for _, container := range pod.GetContainers() {
			// The kubelet lists a resource several times when its devices lie on several NUMA nodes.
			ids := map[string][]string{}
			for _, devices := range container.GetDevices() {
				if name := devices.GetResourceName(); settings.serves(name) {
					ids[name] = append(ids[name], devices.GetDeviceIds()...)
				}
			}
			for name, deviceIDs := range ids {
				slices.Sort(deviceIDs)
				list = append(list, holder{deviceIDs: deviceIDs, grant: v1alpha1.Grant{
					Namespace: pod.GetNamespace(), Pod: pod.GetName(), Container: container.GetName(), Resource: corev1.ResourceName(name),
				}})
			}
			for claim, devices := range claimedDevices(container) {
				list = append(list, holder{deviceIDs: devices, grant: v1alpha1.Grant{
					Namespace: pod.GetNamespace(), Pod: pod.GetName(), Container: container.GetName(), Resource: v1alpha1.Driver, Claim: claim,
				}})
			}
		}
	}
	slices.SortFunc(list, func(x, y holder) int {
		a, b := x.grant, y.grant
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Container, b.Container),
			cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Claim, b.Claim), slices.Compare(x.deviceIDs, y.deviceIDs))
	})
	return list
}

// claimedDevices returns the container's devices of our driver, by claim.
func claimedDevices(container *podresourcesapi.ContainerResources) map[string][]string {
	devices := map[string][]string{}
	for _, claim := range container.GetDynamicResources() {
		for _, device := range claim.GetClaimResources() {
			if name := claim.GetClaimName(); device.GetDriverName() == v1alpha1.Driver {
				devices[name] = append(devices[name], device.GetDeviceName())
			}
		}
	}
	for _, names := range devices {
		slices.Sort(names)
	}
	return devices
}
