//go:build lab && soak

package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/version"
)

// Each disruption has a node to itself. The one that reboots runs no operator, so that the others' pods are admitted meanwhile.
func TestNodeDisruptions(t *testing.T) {
	operators := system.kubectl(t, "get", "pods", "--selector=app.kubernetes.io/component=operator", "--output=jsonpath={..nodeName}")
	nodes := slices.Clone(cluster.Guests)
	slices.SortStableFunc(nodes, func(a, b *lab.Guest) int { return strings.Count(operators, a.Name) - strings.Count(operators, b.Name) })
	for i, disruption := range []struct {
		name string
		test func(*testing.T, namespace, *lab.Guest)
	}{{"reboot", reboot}, {"restarts", restarts}, {"ports come and go", portsComeAndGo}} {
		t.Run(disruption.name, func(t *testing.T) {
			t.Parallel()
			disruption.test(t, newNamespace(t, privileged), nodes[i])
		})
	}
}

func reboot(t *testing.T, ns namespace, node *lab.Guest) {
	ns.apply(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: ranks}, spec: {selector: {matchLabels: {app: ranks}}, template: {
		metadata: {labels: {app: ranks}, annotations: {kubedapl.io/rdma: "1", kubedapl.io/pool: iwarp}},
		spec: {hostNetwork: true, terminationGracePeriodSeconds: 1, securityContext: {runAsUser: 1000}, tolerations: [{key: nvidia.com/gpu, operator: Exists}],
			nodeSelector: {kubernetes.io/hostname: %s}, containers: [{name: main, %s}]}}}}`, node.Name, sleeper))
	works := func() (bootID string) {
		eventually(t, "a pod of the Deployment to open its port", func(ctx context.Context) error {
			pods, err := get[corev1.PodList](ctx, "pods", ns.flag(), "--field-selector=status.phase=Running")
			if err != nil || len(pods.Items) != 1 {
				return errors.Join(fmt.Errorf("%d are running", len(pods.Items)), err)
			}
			bootID, err = ns.try(ctx, "", "exec", pods.Items[0].Name, "--", "sh", "-ec", `
				grep -q '^dapl0 .*"siw0 1 cm=rdma"' /etc/dat.conf; test "$(ulimit -l)" = unlimited
				dapltest -T L -D dapl0 -m 1 limit_lmr >&2; cat /proc/sys/kernel/random/boot_id`)
			return err
		})
		return bootID
	}
	before := works()
	if err := cluster.Reboot(t.Context(), node); err != nil {
		t.Fatal(err)
	}
	if works() == before {
		t.Error("the node has not rebooted")
	}
}

func restarts(t *testing.T, ns namespace, node *lab.Guest) {
	p := ns.newPod(t, node, "roce", "auto")
	ns.awaitPods(t)
	container := func() string {
		return ns.kubectl(t, "get", "pod", p.name, "--output=jsonpath={.status.phase} {.status.containerStatuses[0]['containerID','restartCount']}")
	}
	before := container()
	for range 5 {
		// A new kubelet makes its socket, and writes its checkpoint when a plugin has listed its devices.
		onNode(t, node, "touch /run/before-restart")
		if err := cluster.RestartKubelet(t.Context(), node); err != nil {
			t.Fatal(err)
		}
		onNode(t, node, `cd /var/lib/kubelet/device-plugins
			until [ "$(find kubelet.sock -newer /run/before-restart)" ]; do sleep 0.5; done
			until [ "$(find kubelet_internal_checkpoint -newer kubelet.sock)" ]; do sleep 0.5; done`)
	}
	plugin := []string{"pods", "--selector=app.kubernetes.io/component=device-plugin", "--field-selector=spec.nodeName=" + node.Name}
	system.kubectl(t, append([]string{"delete"}, plugin...)...)
	// What the new plugin publishes then comes from the kubelet alone.
	system.kubectl(t, "delete", "rdmanode", node.Name)
	awaitGrant(t, p, "kubedapl.io/roce", lab.RoCE)
	eventually(t, "the new plugin to be ready", func(ctx context.Context) error {
		_, err := system.try(ctx, "", append([]string{"wait", "--for=condition=Ready", "--timeout=20s"}, plugin...)...)
		return err
	})
	awaitAllocatable(t, node, "kubedapl.io/roce", 128)
	if after := container(); after != before {
		t.Errorf("the container was %q and is %q", before, after)
	}
	p.exec(t, "dapltest -T L -D dapl0 -m 1 limit_lmr")
}

func portsComeAndGo(t *testing.T, ns namespace, node *lab.Guest) {
	// Its container ends, and so starts again, when it is told to.
	p := ns.patchedPod(t, "holder", node, "kubedapl.io/pool: roce", `containers: [{name: main, image: "kubedapl:`+version.Release+`",
		command: [sh, -c, "until rm /dev/shm/end 2>/dev/null; do sleep 2; done"]}]`)
	ns.awaitPods(t)
	quarantine := func(list string) {
		if _, err := ns.try(context.Background(), "", "patch", "rdmanode", node.Name, "--type=merge", `--patch={"spec": {"quarantine": `+list+`}}`); err != nil {
			t.Fatal(err)
		}
	}
	allocatable := func(roce, iwarp int64) {
		t.Helper()
		awaitAllocatable(t, node, "kubedapl.io/roce", roce)
		awaitAllocatable(t, node, "kubedapl.io/iwarp", iwarp)
	}
	t.Cleanup(func() {
		quarantine("null")
		onNode(t, node, addRoCE+"\n"+addIWARP)
	})

	t.Log("one link goes down and the other port is quarantined")
	onNode(t, node, "ip link set eth1 down")
	quarantine(`[{"device": "siw0", "port": 1, "reason": "a bent pin"}]`)
	allocatable(0, 0)
	onNode(t, node, "ip link set eth1 up")
	quarantine("null")
	allocatable(128, 128)

	t.Log("both devices are deleted, and come back with each other's uverbs node")
	nodes := p.exec(t, "ls /dev/infiniband")
	order := addIWARP + "\n" + addRoCE
	if strings.Contains(nodes, "uverbs1") {
		order = addRoCE + "\n" + addIWARP
	}
	onNode(t, node, "rdma link delete rxe0; rdma link delete siw0")
	allocatable(0, 0)
	onNode(t, node, order)
	allocatable(128, 128)
	p.exec(t, "touch /dev/shm/end")
	eventually(t, "the restarted container to open its port", func(ctx context.Context) error {
		now, err := ns.try(ctx, "", "exec", p.name, "--", "sh", "-ec", "ls /dev/infiniband; dapltest -T L -D dapl0 -m 1 limit_lmr >&2")
		if err == nil && now == nodes {
			t.Errorf("the container still has the device nodes %q", now)
		}
		return err
	})

	wantText(t, namespace("default").kubectl(t, "events", "--for=rdmanode/"+node.Name),
		"rxe0 port 1 (pool roce) is kept from new pods: the link is DOWN", "a bent pin", "PortHealthy", "is missing")
	plugin := system.kubectl(t, "get", "pods", "--selector=app.kubernetes.io/component=device-plugin",
		"--field-selector=spec.nodeName="+node.Name, "--output=jsonpath={..metadata.name}")
	port, err := getPort(t.Context(), node, lab.RoCE)
	if err != nil {
		t.Fatal(err)
	}
	labels := fmt.Sprintf(`device="rxe0",model="",node=%q,pool="roce",port="1",slot=%q,transport="roce"}`, node.Name, port.Slot)
	wantText(t, ns.kubectl(t, "get", "--raw=/api/v1/namespaces/kubedapl/pods/"+plugin+":8081/proxy/metrics"),
		"kubedapl_port_healthy{"+labels+" 1", "kubedapl_port_holders{"+labels, `kubedapl_port_driver_counter_total{counter="sent_pkts",`+labels)
}
