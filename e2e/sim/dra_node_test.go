package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	draapi "k8s.io/kubelet/pkg/apis/dra/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	cdi "tags.cncf.io/container-device-interface/specs-go"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/kubelettest"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// A function is a GPU or, with a rate in Gb/s, an adapter.
type function struct {
	path       string // below its root complex
	numa, rate int
}

func (f function) address() string { return path.Base(f.path) }

func (f function) root() string { return "pci" + f.path[:len("0000:00")] }

var numaNode = regexp.MustCompile(`NUMA node: (\d+)`)

func gpuServer(t *testing.T) (functions []function) {
	for _, listed := range sysfstest.GPUServer(t) {
		for model, rate := range map[string]int{"3D controller: NVIDIA": 0, "ConnectX-7": 400, "ConnectX-6 Dx": 100} {
			if strings.Contains(listed.Title, model) {
				numa, err := strconv.Atoi(numaNode.FindStringSubmatch(listed.Entry)[1])
				must(t, err)
				functions = append(functions, function{listed.Path, numa, rate})
			}
		}
	}
	return functions
}

// gb200 has two GPUs and two adapters on each NUMA node, each under a root complex of its own.
func gb200() (functions []function) {
	for i := range 8 {
		functions = append(functions, function{fmt.Sprintf("%04x:00:00.0/%04[1]x:01:00.0", i), i / 4, i % 2 * 400})
	}
	return functions
}

// A draNode runs the real plugin on a sysfs tree. The test plays its kubelet, and the driver of its GPUs.
type draNode struct {
	*testing.T

	api       *Cluster
	name      string
	functions []function
	kubelet   *kubelettest.Kubelet
	sysfs     *sysfstest.Tree
	plugin    *Process
}

func newDRANode(t *testing.T, api *Cluster, name string, functions []function) *draNode {
	t.Helper()
	n := &draNode{T: t, api: api, name: name, functions: functions, kubelet: kubelettest.New(t), sysfs: sysfstest.New(t)}
	node := fakenode.ReadyNode(name)
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
	must(t, api.Create(t.Context(), &node))
	node.Spec.Taints = nil
	must(t, api.Update(t.Context(), &node))
	for _, dir := range []string{"plugins/" + v1alpha1.Driver, "plugins_registry", "cdi"} {
		must(t, os.MkdirAll(filepath.Join(n.kubelet.Dir, dir), 0o700))
	}

	gpus := &resourceapi.ResourceSlice{
		ObjectMeta: metav1.ObjectMeta{Name: name + "-gpus"},
		Spec:       resourceapi.ResourceSliceSpec{Driver: gpuDriver, NodeName: &name, Pool: resourceapi.ResourcePool{Name: name, ResourceSliceCount: 1}},
	}
	n.sysfs.Write("sys/bus/pci/devices/none", "")
	for i, f := range functions {
		below := path.Join("..", f.root(), f.path)
		if f.rate == 0 {
			gpus.Spec.Devices = append(gpus.Spec.Devices, resourceapi.Device{Name: fmt.Sprint("gpu-", i), Attributes: map[resourceapi.QualifiedName]resourceapi.DeviceAttribute{
				"resource.kubernetes.io/pcieRoot": {StringValue: new(f.root())}, "resource.kubernetes.io/numaNode": {IntValue: new(int64(f.numa))},
			}})
			continue
		}
		n.sysfs.Add(sysfstest.Device{
			Name: fmt.Sprint("mlx5_", i), Parent: below,
			Files: sysfstest.Files{"board_id": fmt.Sprint("board", f.rate), "device/vendor": "0x15b3", "device/device": fmt.Sprint(f.rate), "device/numa_node": fmt.Sprint(f.numa)},
			Ports: []sysfstest.Files{sysfstest.Ethernet(fmt.Sprint("eth", i)).With(sysfstest.Files{"rate": fmt.Sprint(f.rate, " Gb/sec (4X)")})},
		})
		must(t, os.Symlink(path.Join("../../../devices", f.root(), f.path), filepath.Join(n.sysfs.Root, "sys/bus/pci/devices", f.address())))
	}
	must(t, api.Create(t.Context(), gpus))
	return n
}

// start replaces the plugin with one that has these settings.
func (n *draNode) start(program, settings string) {
	n.Helper()
	if n.plugin != nil {
		n.plugin.Kill()
	}
	file := filepath.Join(n.TempDir(), "settings")
	must(n, os.WriteFile(file, []byte(settings), 0o600))
	n.plugin = StartProcess(n, n.api.As(n, DevicePluginAccount, n.name), program, "--node-name="+n.name, "--root="+n.sysfs.Root, "--config="+file,
		"--kubelet-dir="+n.kubelet.Dir, "--dra-dir="+n.kubelet.Dir, "--cdi-dir="+filepath.Join(n.kubelet.Dir, "cdi"), "--health-address=127.0.0.1:0")
}

// awaitDevices waits until so many published devices pass the filter.
func (n *draNode) awaitDevices(want int, filter func(resourceapi.Device) bool) {
	n.Helper()
	testenv.Eventually(n, func() error {
		var list resourceapi.ResourceSliceList
		must(n, n.api.List(n.Context(), &list, client.MatchingFields{"spec.nodeName": n.name, "spec.driver": v1alpha1.Driver}))
		got := 0
		for _, slice := range list.Items {
			for _, device := range slice.Spec.Devices {
				if filter(device) {
					got++
				}
			}
		}
		if got != want || len(list.Items) == 0 {
			return fmt.Errorf("%d devices match, want %d", got, want)
		}
		return nil
	})
}

func (n *draNode) driver() *grpc.ClientConn {
	n.Helper()
	conn, err := grpc.NewClient("unix:"+filepath.Join(n.kubelet.Dir, "plugins", v1alpha1.Driver, "dra.sock"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(n, err)
	n.Cleanup(func() { _ = conn.Close() })
	return conn
}

func refOf(claim *resourceapi.ResourceClaim) []*draapi.Claim {
	return []*draapi.Claim{{Namespace: claim.Namespace, Name: claim.Name, Uid: string(claim.UID)}}
}

// prepare returns the driver's refusal or else, as text, all that a runtime would give the container.
func (n *draNode) prepare(claim *resourceapi.ResourceClaim) string {
	n.Helper()
	var answer *draapi.NodePrepareResourceResponse
	testenv.Eventually(n, func() error {
		all, err := draapi.NewDRAPluginClient(n.driver()).NodePrepareResources(n.Context(), &draapi.NodePrepareResourcesRequest{Claims: refOf(claim)})
		answer = all.GetClaims()[string(claim.UID)]
		return err
	})
	if answer.GetError() != "" {
		return "refused: " + answer.GetError()
	}
	known := n.cdiDevices()
	var text strings.Builder
	for _, name := range answer.GetDevices()[0].GetCdiDeviceIds() {
		edits, found := known[name]
		if !found {
			n.Fatalf("no CDI file has %s", name)
		}
		fmt.Fprintln(&text, strings.Join(edits.Env, "\n"))
		for _, node := range edits.DeviceNodes {
			fmt.Fprintln(&text, node.Path)
		}
		for _, mount := range edits.Mounts {
			content, err := os.ReadFile(mount.HostPath)
			must(n, err)
			fmt.Fprintf(&text, "mounted at %s:\n%s", mount.ContainerPath, content)
		}
	}
	return text.String()
}

func (n *draNode) cdiDevices() map[string]cdi.ContainerEdits {
	n.Helper()
	files, err := filepath.Glob(filepath.Join(n.kubelet.Dir, "cdi", "*.json"))
	must(n, err)
	devices := map[string]cdi.ContainerEdits{}
	for _, file := range files {
		var spec cdi.Spec
		text, err := os.ReadFile(file)
		must(n, errors.Join(err, json.Unmarshal(text, &spec), cdi.ValidateVersion(&spec)))
		for _, device := range spec.Devices {
			devices[spec.Kind+"="+device.Name] = device.ContainerEdits
		}
	}
	return devices
}

func (n *draNode) wantPrepared(claim *resourceapi.ResourceClaim, texts ...string) {
	n.Helper()
	got := n.prepare(claim)
	for _, text := range texts {
		if !strings.Contains(got, text) {
			n.Errorf("preparing gave no %q:\n%s", text, got)
		}
	}
}
