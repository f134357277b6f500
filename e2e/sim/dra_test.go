package sim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	healthapi "k8s.io/kubelet/pkg/apis/dra-health/v1alpha1"
	draapi "k8s.io/kubelet/pkg/apis/dra/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/kubelettest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

const (
	gpuDriver     = "gpu.nvidia.com"
	jobs          = "jobs" // the namespace in which kubelettest lists pods
	shares        = 4      // by default
	draOn         = "dra: {enabled: true}"
	exclusiveRoCE = "pools: [{name: roce, shares: 1}]\n"
	anyPort       = "requests: [{name: port, exactly: {deviceClassName: roce.kubedapl.io}}]"
)

// The API server, the scheduler, the chart and the plugin are real.
func TestDRA(t *testing.T) {
	program := Build(t, "dapl-device-plugin-dra")
	for name, gates := range map[string]string{"default gates": "", "alpha gates": lab.AlphaGates} {
		t.Run(name, func(t *testing.T) {
			api := StartWithGates(t, gates, "dra.enabled=true")
			StartKubernetes(t, api.Config, "kube-scheduler", "--feature-gates="+gates)
			must(t, api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: jobs}}))
			must(t, api.Create(t.Context(), &resourceapi.DeviceClass{
				ObjectMeta: metav1.ObjectMeta{Name: gpuDriver},
				Spec:       resourceapi.DeviceClassSpec{Selectors: []resourceapi.DeviceSelector{{CEL: &resourceapi.CELDeviceSelector{Expression: "device.driver == '" + gpuDriver + "'"}}}},
			}))
			run := func(name string, functions func(*testing.T) []function, settings string, test func(*draNode)) {
				t.Run(name, func(t *testing.T) {
					n := newDRANode(t, api, name, functions(t))
					n.start(program, settings)
					n.awaitDevices(0, unhealthy)
					test(n)
				})
			}
			small := func(*testing.T) []function { return gb200() }
			run("gpu-server", gpuServer, draOn, func(n *draNode) { n.wantPairs(8, "port/same-root", function.root) })
			run("one-bad-adapter", gpuServer, draOn, func(n *draNode) {
				n.quarantine(`[{"device": "mlx5_1", "port": 1, "reason": "frayed cable"}]`)
				n.awaitDevices(2*shares, unhealthy)
				n.awaitNoWholePool()
				n.wantPairs(7, "port/same-root", function.root)
			})
			run("gb200", small, draOn, func(n *draNode) {
				n.wantPairs(4, "port/same-numa", func(f function) string { return fmt.Sprint(f.numa) })
			})
			run("shares", small, draOn, func(n *draNode) { n.sharesAPort(gates != "") })
			run("health", small, draOn, func(n *draNode) { n.passesOverAQuarantine(gates != "") })
			run("prepare", small, draOn, (*draNode).prepares)
			run("exclusive", small, exclusiveRoCE+draOn, func(n *draNode) { n.givesAnExclusivePortOnce(program) })
		})
	}
}

func unhealthy(d resourceapi.Device) bool { return !*d.Attributes["healthy"].BoolValue }

func (n *draNode) example(name string) string {
	n.Helper()
	text, err := os.ReadFile(testenv.Path("examples", "dra", name+".yaml"))
	must(n, err)
	first, _, _ := strings.Cut(string(text), "\n---\n")
	var template resourceapi.ResourceClaimTemplate
	must(n, yaml.UnmarshalStrict([]byte(first), &template))
	devices, err := yaml.Marshal(template.Spec.Spec.Devices)
	must(n, err)
	return string(devices)
}

// allocate makes a claim with these devices and its pod, and returns the claim once that is allocated.
func (n *draNode) allocate(devices string) *resourceapi.ResourceClaim {
	n.Helper()
	return n.submit(devices, false)
}

// schedule is like allocate, but returns nil if the pod does not fit at once.
func (n *draNode) schedule(devices string) *resourceapi.ResourceClaim {
	n.Helper()
	return n.submit(devices, true)
}

func (n *draNode) submit(devices string, mayNotFit bool) *resourceapi.ResourceClaim {
	n.Helper()
	claim := &resourceapi.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: jobs, GenerateName: n.name + "-"}}
	must(n, yaml.UnmarshalStrict([]byte(devices), &claim.Spec.Devices))
	must(n, n.api.Create(n.Context(), claim))
	pod := Pod(jobs, claim.Name, "")
	pod.Spec.NodeSelector = map[string]string{fakenode.LabelName: n.name}
	pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "rdma", ResourceClaimName: &claim.Name}}
	must(n, n.api.Create(n.Context(), pod))
	testenv.Eventually(n, func() error {
		must(n, n.api.Get(n.Context(), client.ObjectKeyFromObject(pod), pod))
		if pod.Spec.NodeName != "" || mayNotFit && len(pod.Status.Conditions) > 0 && strings.Contains(pod.Status.Conditions[0].Message, "cannot allocate all claims") {
			return nil
		}
		return fmt.Errorf("the pod's conditions are %+v", pod.Status.Conditions)
	})
	if pod.Spec.NodeName == "" {
		must(n, n.api.Delete(n.Context(), pod))
		return nil
	}
	must(n, n.api.Get(n.Context(), client.ObjectKeyFromObject(claim), claim))
	return claim
}

// functionOf returns the GPU or adapter behind a device.
func (n *draNode) functionOf(device string) function {
	n.Helper()
	for i, f := range n.functions {
		if device == fmt.Sprint("gpu-", i) || strings.Contains(device, strings.NewReplacer(":", "-", ".", "-").Replace(f.address())) {
			return f
		}
	}
	n.Fatalf("%s is none of the node's", device)
	return function{}
}

func (n *draNode) wantPairs(gpus int, request string, place func(function) string) {
	taken := map[function]bool{}
	for range gpus {
		results := n.allocate(n.example("beside-gpu")).Status.Allocation.Devices.Results
		gpu, port := n.functionOf(results[1].Device), n.functionOf(results[0].Device)
		n.Log("GPU", gpu.address(), "has adapter", port.address())
		if results[0].Request != request || place(gpu) != place(port) || port.rate != 400 || taken[port] {
			n.Errorf("GPU %+v got %+v by %s; it had another GPU: %t", gpu, port, results[0].Request, taken[port])
		}
		taken[port] = true
	}
}

func (n *draNode) sharesAPort(sharing bool) {
	for range shares {
		n.wantPrepared(n.allocate(n.example("one-rail")), "KUBEDAPL_PORTS=mlx5_1:1\n")
	}
	if more := n.schedule(n.example("one-rail")); (more != nil) != sharing {
		n.Errorf("with sharing %t, one more claim gave %v", sharing, more)
	}
	const constraint = "matchAttribute: kubedapl.io/share"
	const three = "requests: [{name: ports, exactly: {deviceClassName: roce.kubedapl.io, count: 3}}]\nconstraints: [{" + constraint + "}]"
	for range shares - 1 {
		n.wantPrepared(n.allocate(three), "KUBEDAPL_PORTS=mlx5_3:1,mlx5_5:1,mlx5_7:1\n")
	}
	if last := n.schedule(three); (last == nil) != sharing {
		n.Errorf("with sharing %t, the last share gave %v", sharing, last)
	}
	twice := n.allocate("requests: [{name: ports, exactly: {deviceClassName: soft.kubedapl.io, count: 2}}]")
	n.wantPrepared(twice, "refused:", "got port soft:1 twice; add the constraint "+constraint)
	n.wantPrepared(n.allocate(n.example("all-rails")), "KUBEDAPL_PORTS=mlx5_1:1,mlx5_3:1,mlx5_5:1,mlx5_7:1\n", "rail3 ")

	plugin := testenv.Client(n, n.api.As(n, DevicePluginAccount, n.name))
	foreign := &resourceapi.ResourceSlice{ObjectMeta: metav1.ObjectMeta{Name: n.name + "-gpus"}}
	testenv.Eventually(n, func() error {
		if err := plugin.Delete(n.Context(), foreign, client.DryRunAll); !apierrors.IsForbidden(err) {
			return errors.Join(errors.New("the plugin may delete another driver's slice"), err)
		}
		return nil
	})
}

func (n *draNode) quarantine(list string) {
	n.Helper()
	node := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: n.name}}
	testenv.Eventually(n, func() error {
		return n.api.Patch(n.Context(), node, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"quarantine": `+list+`}}`)))
	})
}

// awaitNoWholePool waits for the scheduler, whose view of a quarantine is a moment behind.
func (n *draNode) awaitNoWholePool() {
	n.Helper()
	testenv.Eventually(n, func() error {
		if n.schedule(n.example("all-rails")) != nil {
			return errors.New("the whole pool was allocated")
		}
		return nil
	})
}

func (n *draNode) passesOverAQuarantine(alpha bool) {
	early := n.allocate(n.example("one-rail"))
	n.quarantine(`[{"device": "mlx5_1", "port": 1, "reason": "frayed cable"}]`)
	n.awaitDevices(2*shares, func(d resourceapi.Device) bool { return unhealthy(d) && (len(d.Taints) > 0) == alpha }) // the port, and the whole pool
	n.wantPrepared(early, "refused:", "mlx5_1:1 is unhealthy", "frayed cable")

	stream, err := healthapi.NewDRAResourceHealthClient(n.driver()).NodeWatchResources(n.Context(), &healthapi.NodeWatchResourcesRequest{})
	must(n, err)
	report, err := stream.Recv()
	must(n, err)
	if first := report.GetDevices()[0]; first.GetHealth() != healthapi.HealthStatus_UNHEALTHY || first.GetDevice().GetDeviceName() != early.Status.Allocation.Devices.Results[0].Device {
		n.Errorf("the first report is %v", first)
	}

	n.awaitNoWholePool()
	if claim := n.schedule(n.example("one-rail")); claim != nil {
		n.Errorf("the quarantined rail was allocated: %+v", claim.Status.Allocation)
	}
	n.wantPrepared(n.allocate(anyPort), "KUBEDAPL_PORTS=mlx5_3:1\n")

	n.quarantine("null")
	n.awaitDevices(0, unhealthy)
	n.wantPrepared(early, "KUBEDAPL_PORTS=mlx5_1:1\n")
}

func (n *draNode) prepares() {
	with := func(parameters string) *resourceapi.ResourceClaim {
		return n.allocate(anyPort + "\nconfig: [{opaque: {driver: kubedapl.io, parameters: " + parameters + "}}]")
	}
	claim := with("{provider: CMA, aliases: [ofa-v2-ib0], path: /etc/rdma/dat.conf}")
	for range 2 {
		n.wantPrepared(claim, "DAT_OVERRIDE=/etc/rdma/dat.conf\n", "NCCL_IB_HCA==mlx5_1:1\n", "/dev/infiniband/uverbs0\n", "/dev/infiniband/rdma_cm\n",
			"mounted at /etc/rdma/dat.conf", `ofa-v2-ib0 u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "eth1 0"`)
		must(n, os.RemoveAll(filepath.Join(n.kubelet.Dir, "cdi"))) // as a reboot does
		must(n, os.Mkdir(filepath.Join(n.kubelet.Dir, "cdi"), 0o700))
	}

	device := claim.Status.Allocation.Devices.Results[0].Device
	n.kubelet.SetPods(kubelettest.HeldDevice{Pod: claim.Name, Resource: kubelettest.ClaimPrefix + claim.Name, ID: device})
	testenv.Eventually(n, func() error {
		var node v1alpha1.RDMANode
		must(n, n.api.Get(n.Context(), client.ObjectKey{Name: n.name}, &node))
		if g := node.Status.Grants; len(g) != 1 || g[0].Claim != claim.Name || len(g[0].Ports) != 1 || g[0].Ports[0].Device != "mlx5_1" {
			return fmt.Errorf("the grants are %+v", g)
		}
		return nil
	})

	n.wantPrepared(claim, "mounted at")
	for range 2 {
		answer, err := draapi.NewDRAPluginClient(n.driver()).NodeUnprepareResources(n.Context(), &draapi.NodeUnprepareResourcesRequest{Claims: refOf(claim)})
		left, _ := filepath.Glob(filepath.Join(n.kubelet.Dir, "*", "*"+string(claim.UID)+"*"))
		files, _ := filepath.Glob(filepath.Join(n.kubelet.Dir, "plugins", "*", "*.conf"))
		if err != nil || answer.GetClaims()[string(claim.UID)].GetError() != "" || len(left)+len(files) > 0 {
			n.Errorf("unpreparing gave %v and %v, and left %q", answer, err, append(left, files...))
		}
	}

	for parameters, remedy := range map[string]string{
		"{provider: verbs}":    `parameter provider: "verbs" is not one of: auto, go, cma, scm, ucm`,
		"{provider: ucm}":      "parameter provider: ucm does not work over roce; use one of",
		"{alias: [a]}":         "the parameters are provider, aliases (a list) and path",
		`{aliases: ["a\" b"]}`: "parameter aliases:",
		"{path: ../dat.conf}":  "parameter path:",
		"{kind: GpuConfig}":    "if given, are kubedapl.io/v1alpha1 and PortConfig",
	} {
		n.wantPrepared(with(parameters), "refused:", remedy)
	}
	n.wantPrepared(n.allocate("requests: [{name: a, exactly: {deviceClassName: roce.kubedapl.io}}, {name: b, exactly: {deviceClassName: soft.kubedapl.io}}]"),
		"refused:", "pools roce and soft")

	n.kubelet.SetPods(kubelettest.HeldDevice{Pod: claim.Name, Resource: "kubedapl.io/soft", ID: "soft/0"})
	n.wantPrepared(claim, "refused:", "remove either the claim or the annotation")
}

func (n *draNode) givesAnExclusivePortOnce(program string) {
	isPort := func(d resourceapi.Device) bool { return *d.Attributes["pool"].StringValue == "roce" }
	awaitPlugin := func(want int) (ids []string) {
		n.Helper()
		testenv.Eventually(n, func() error {
			var registered bool
			if ids, registered = n.kubelet.Healthy("kubedapl.io/roce"); len(ids) != want || !registered {
				return fmt.Errorf("the device plugin offers %q, want %d ports", ids, want)
			}
			return nil
		})
		return ids
	}
	ids := awaitPlugin(4)
	n.awaitDevices(0, isPort)

	n.Log("the pool goes to DRA while an annotated pod holds a port")
	n.kubelet.SetPods(kubelettest.HeldDevice{Pod: "annotated", UID: "1", Resource: "kubedapl.io/roce", ID: ids[0]})
	n.start(program, exclusiveRoCE+"dra: {enabled: true, exclusivePools: [roce]}")
	awaitPlugin(0)
	n.awaitDevices(4, isPort)
	n.awaitDevices(1, unhealthy)
	n.kubelet.SetPods()
	claim := n.allocate(n.example("one-rail"))
	n.kubelet.SetPods(kubelettest.HeldDevice{Pod: "other", Resource: kubelettest.ClaimPrefix + "other", ID: "all-roce-s0"}) // from when the pool was shared
	n.wantPrepared(claim, "refused:", "another pod still holds it")
	if second := n.schedule(n.example("one-rail")); second != nil {
		n.Errorf("a second claim got the port: %+v", second.Status.Allocation)
	}
	held := kubelettest.HeldDevice{Pod: claim.Name, Resource: kubelettest.ClaimPrefix + claim.Name, ID: claim.Status.Allocation.Devices.Results[0].Device}
	n.kubelet.SetPods(held)
	n.wantPrepared(claim, "KUBEDAPL_PORTS=mlx5_1:1\n")

	n.Log("it goes back while the claim holds that port")
	n.start(program, exclusiveRoCE)
	if offered := awaitPlugin(3); slices.Contains(offered, ids[0]) {
		n.Errorf("the device plugin offers %q", offered)
	}
	n.kubelet.SetPods()
	awaitPlugin(4)
}
