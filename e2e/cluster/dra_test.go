//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

func setDRA(t *testing.T, on bool) {
	t.Helper()
	out, err := cluster.Command(context.WithoutCancel(t.Context()), "helm", "upgrade", "kubedapl", "charts/kubedapl", system.flag(), "--reuse-values",
		fmt.Sprint("--set=dra.enabled=", on), "--wait", "--timeout="+waitTimeout.String()).CombinedOutput()
	if err != nil {
		t.Fatalf("helm upgrade: %v\n%s", err, out)
	}
	awaitPlugins(t)
}

func awaitPlugins(t *testing.T) {
	t.Helper()
	if _, err := system.try(context.WithoutCancel(t.Context()), "", "rollout", "status", "daemonset/kubedapl-device-plugin"); err != nil {
		t.Fatal(err)
	}
}

// claimingPod applies one of the examples with a claim, on a chosen node.
func (ns namespace) claimingPod(t *testing.T, example string, node *lab.Guest) pod {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cluster.Checkout, "examples", "dra", example+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	ns.apply(t, fmt.Sprintf("%s  nodeSelector: {kubernetes.io/hostname: %s}\n", text, node.Name))
	return pod{ns, example, node}
}

func (p pod) awaitOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%q of pod %s", want, p.name), func(ctx context.Context) error {
		out, _ := cluster.Command(ctx, args[0], append(args[1:], p.ns.flag())...).CombinedOutput()
		if !strings.Contains(string(out), want) {
			return fmt.Errorf("%q printed %s", args, out)
		}
		return nil
	})
}

func (p pod) awaitWhy(t *testing.T, want string) {
	t.Helper()
	p.awaitOutput(t, want, "bin/kubectl-dapl", "why", p.name)
}

// With LAB_ALPHA=1, it runs with the features that later releases turn on.
func TestClaims(t *testing.T) {
	t.Cleanup(func() { setDRA(t, false) })
	setDRA(t, true)
	ns := newNamespace(t, privileged)
	server, client := ns.claimingPod(t, "one-rail", cluster.Guests[0]), ns.claimingPod(t, "all-rails", cluster.Guests[1])
	ns.awaitPods(t)
	move := func(t *testing.T) { transact(t, end{server, ours}, end{client, stock}, server.node.Addr(lab.RoCE)) }

	t.Run("get what an annotation gets", func(t *testing.T) {
		wantText(t, server.exec(t, "cat /etc/dat.conf /proc/self/limits"), "ofa-v2-ib0 ", "libdaplgo.so.2", "Max locked memory         unlimited")
		wantText(t, client.exec(t, "env"), "KUBEDAPL_PORTS=rxe0:1\n", "NCCL_IB_HCA==rxe0:1\n")
		wantText(t, client.exec(t, "dapltest check"), "PASSED")
		move(t)
		server.awaitWhy(t, "READY: pod one-rail has 1 port (rxe0:1)")
		shared := strings.Contains(ns.kubectl(t, "get", "resourceslices", "--output=yaml"), "allowMultipleAllocations")
		if shared != lab.Alpha() {
			t.Errorf("devices are shared: %t", shared)
		}
	})
	t.Run("the example with a GPU waits for its driver", func(t *testing.T) {
		newNamespace(t, privileged).claimingPod(t, "beside-gpu", cluster.Guests[2]).awaitWhy(t, "gpu.nvidia.com")
	})
	t.Run("a quarantined port is passed over", func(t *testing.T) {
		dapl := func(args ...string) {
			if out, err := cluster.Command(context.WithoutCancel(t.Context()), "bin/kubectl-dapl", args...).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		}
		// A kubelet of 1.34 shows health only for a claim that has the same name in the pod.
		watched := pod{ns, "watched", server.node}
		ns.apply(t, `{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: rdma}, spec: {devices: {requests: [
			{name: a, exactly: {deviceClassName: roce.kubedapl.io}}, {name: b, exactly: {deviceClassName: roce.kubedapl.io}}]}}}`)
		ns.apply(t, podManifest(t, fmt.Sprintf(`{metadata: {name: watched, annotations: null}, spec: {nodeSelector: {kubernetes.io/hostname: %s},
			resourceClaims: [{name: rdma, resourceClaimName: rdma}], containers: [{name: main, %s, resources: {claims: [{name: rdma}]}}]}}`, server.node.Name, sleeper)))
		ns.awaitPods(t)
		dapl("quarantine", server.node.Name, "rxe0", "--reason=frayed cable")
		defer dapl("release", server.node.Name, "rxe0")
		server.awaitOutput(t, "false", "kubectl", "get", "resourceslices", "--output=jsonpath={..healthy.bool}")
		late := newNamespace(t, privileged).claimingPod(t, "one-rail", server.node)
		late.awaitWhy(t, "cannot allocate all claims")
		if lab.Alpha() {
			watched.awaitOutput(t, string(corev1.ResourceHealthStatusUnhealthy), "kubectl", "get", "pod", watched.name, "--output=jsonpath={..allocatedResourcesStatus}")
		}
	})
	t.Run("the plugin restarts", func(t *testing.T) {
		system.kubectl(t, "rollout", "restart", "daemonset/kubedapl-device-plugin")
		awaitPlugins(t)
		ns.kubectl(t, "delete", "pod", client.name)
		ns.claimingPod(t, client.name, client.node)
		ns.awaitPods(t)
		move(t)
	})
}
