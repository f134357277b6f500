// Package kubelettest is a fake of the side of a kubelet that a device plugin sees.
package kubelettest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
	podresourcesapi "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// Kubelet serves registration and PodResources in a temporary folder.
type Kubelet struct {
	pluginapi.UnimplementedRegistrationServer
	podresourcesapi.UnimplementedPodResourcesListerServer

	// Dir is the kubelet's root folder.
	Dir string

	t      testing.TB
	server *grpc.Server

	mu      sync.Mutex
	conns   []*grpc.ClientConn
	devices map[string][]*pluginapi.Device
	pods    []HeldDevice
	lists   int
}

// HeldDevice is a pod and the one device that it holds.
type HeldDevice struct{ Pod, UID, Resource, ID string }

// ClaimPrefix and a claim's name make the Resource of a DRA device.
const ClaimPrefix = "claim:"

// New runs a kubelet until t ends.
func New(t testing.TB) *Kubelet {
	t.Helper()
	dir, err := os.MkdirTemp("", "kubelet") //nolint:usetesting // t.TempDir is too long for a socket's path
	must(t, err)
	k := &Kubelet{t: t, Dir: dir}
	t.Cleanup(func() {
		k.Stop()
		must(t, os.RemoveAll(dir))
	})
	k.Start()
	return k
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start deletes every plugin's socket first, as the kubelet does.
func (k *Kubelet) Start() {
	sockets, err := filepath.Glob(filepath.Join(k.Dir, "*", "*.sock"))
	must(k.t, err)
	for _, socket := range sockets {
		must(k.t, os.RemoveAll(socket))
	}
	k.mu.Lock()
	k.devices = map[string][]*pluginapi.Device{}
	k.mu.Unlock()
	server := grpc.NewServer(grpc.WaitForHandlers(true))
	k.server = server
	pluginapi.RegisterRegistrationServer(server, k)
	podresourcesapi.RegisterPodResourcesListerServer(server, k)
	for _, folder := range []string{"device-plugins", "pod-resources"} {
		must(k.t, os.MkdirAll(filepath.Join(k.Dir, folder), 0o750))
		listener, err := new(net.ListenConfig).Listen(k.t.Context(), "unix", filepath.Join(k.Dir, folder, "kubelet.sock"))
		must(k.t, err)
		go func() { _ = server.Serve(listener) }()
	}
}

// Stop hangs up on the plugins.
func (k *Kubelet) Stop() {
	k.server.Stop()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, conn := range k.conns {
		_ = conn.Close()
	}
	k.conns = nil
}

// Register starts to watch a plugin's devices.
func (k *Kubelet) Register(_ context.Context, req *pluginapi.RegisterRequest) (*pluginapi.Empty, error) {
	conn, err := grpc.NewClient("unix:"+filepath.Join(k.Dir, "device-plugins", req.GetEndpoint()), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.conns = append(k.conns, conn)
	stream, err := pluginapi.NewDevicePluginClient(conn).ListAndWatch(k.t.Context(), &pluginapi.Empty{})
	if err != nil {
		return nil, err
	}
	devices := k.devices
	go func() {
		for {
			list, err := stream.Recv()
			if err != nil {
				return
			}
			k.mu.Lock()
			devices[req.GetResourceName()] = list.GetDevices()
			k.mu.Unlock()
		}
	}()
	return &pluginapi.Empty{}, nil
}

// List returns the pods last set.
func (k *Kubelet) List(context.Context, *podresourcesapi.ListPodResourcesRequest) (*podresourcesapi.ListPodResourcesResponse, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lists++
	response := &podresourcesapi.ListPodResourcesResponse{}
	for i := range k.pods {
		held := k.pods[(i+k.lists)%len(k.pods)] // the kubelet keeps no order either
		container := &podresourcesapi.ContainerResources{Name: "main"}
		if claim, ok := strings.CutPrefix(held.Resource, ClaimPrefix); ok {
			container.DynamicResources = []*podresourcesapi.DynamicResource{{
				ClaimName: claim, ClaimResources: []*podresourcesapi.ClaimResource{{DriverName: v1alpha1.Driver, DeviceName: held.ID}},
			}}
		} else {
			container.Devices = []*podresourcesapi.ContainerDevices{{ResourceName: held.Resource, DeviceIds: []string{held.ID}}}
		}
		response.PodResources = append(response.PodResources, &podresourcesapi.PodResources{
			Namespace: "jobs", Name: held.Pod, Containers: []*podresourcesapi.ContainerResources{container},
		})
	}
	return response, nil
}

// SetPods replaces the running pods and writes the checkpoint.
func (k *Kubelet) SetPods(pods ...HeldDevice) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pods = pods
	var entries []json.RawMessage
	for _, held := range pods {
		if strings.HasPrefix(held.Resource, ClaimPrefix) {
			continue
		}
		entries = append(entries, fmt.Appendf(nil, `{"PodUID":%q,"ContainerName":"main","ResourceName":%q,"DeviceIDs":{"-1":[%q]},"AllocResp":""}`,
			held.UID, held.Resource, held.ID))
	}
	list, err := json.Marshal(entries)
	must(k.t, err)
	next := filepath.Join(k.Dir, "device-plugins", ".next")
	must(k.t, os.WriteFile(next, fmt.Appendf(nil, `{"Data":{"PodDeviceEntries":%s,"RegisteredDevices":{}},"Checksum":1}`, list), 0o600))
	must(k.t, os.Rename(next, filepath.Join(k.Dir, "device-plugins", "kubelet_internal_checkpoint")))
}

// AwaitHealthy waits until exactly these resources are registered, with so many healthy groups each.
func (k *Kubelet) AwaitHealthy(want map[string]int) {
	k.t.Helper()
	testenv.Eventually(k.t, func() error {
		k.mu.Lock()
		defer k.mu.Unlock()
		got := map[string]int{}
		for resource, devices := range k.devices {
			healthy := 0
			for _, device := range devices {
				if device.GetHealth() == pluginapi.Healthy {
					healthy++
				}
			}
			got[filepath.Base(resource)] = healthy / 128
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("the healthy groups are %v, want %v", got, want)
		}
		return nil
	})
}

// AwaitLists waits until the plugin has asked for the pods n more times.
func (k *Kubelet) AwaitLists(n int) {
	k.t.Helper()
	count := func() int {
		k.mu.Lock()
		defer k.mu.Unlock()
		return k.lists
	}
	want := count() + n
	testenv.Eventually(k.t, func() error {
		if got := count(); got < want {
			return fmt.Errorf("the plugin has asked %d times, want %d", got, want)
		}
		return nil
	})
}

// Healthy returns the IDs of a resource's healthy devices, and whether it is registered.
func (k *Kubelet) Healthy(resource string) (ids []string, registered bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, device := range k.devices[resource] {
		if device.GetHealth() == pluginapi.Healthy {
			ids = append(ids, device.GetID())
		}
	}
	return ids, len(k.devices[resource]) > 0
}
