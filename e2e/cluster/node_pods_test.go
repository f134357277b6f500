//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/version"
)

// patchedPod is examples/pod.yaml on a node, with more annotations and fields of its spec.
func (ns namespace) patchedPod(t *testing.T, name string, node *lab.Guest, annotations, spec string) pod {
	t.Helper()
	ns.apply(t, podManifest(t, fmt.Sprintf("{metadata: {name: %s, annotations: {%s}}, spec: {nodeSelector: {kubernetes.io/hostname: %s}, %s}}",
		name, annotations, node.Name, spec)))
	return pod{ns: ns, name: name, node: node}
}

// sleeper holds the fields of a container that Pod Security does not restrict.
const sleeper = `image: "kubedapl:` + version.Release + `", command: [sleep, infinity], securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}`

func (p pod) shell(t *testing.T, container, script string) string {
	t.Helper()
	return p.ns.kubectl(t, "exec", p.name, "--container="+container, "--", "sh", "-ec", script)
}

func onNode(t *testing.T, g *lab.Guest, script string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout) // also used in clean-ups
	defer cancel()
	if _, err := g.Exec(ctx, "sh", "-ec", script); err != nil {
		t.Fatalf("on %s: %v", g.Name, err)
	}
}

func TestKindsOfPod(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"restricted, with a sidecar":    restrictedPod,
		"written for the shared plugin": sharedPluginPod,
		"on a second network":           secondNetwork,
		"with the image's own drivers":  imageHasThePinnedRDMACore,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func restrictedPod(t *testing.T) {
	ns := newNamespace(t, restricted)
	p := ns.patchedPod(t, "restricted", cluster.Guests[0], "kubedapl.io/pool: roce, kubedapl.io/containers: sidecar",
		"hostNetwork: false, initContainers: [{name: sidecar, restartPolicy: Always, env: [{name: NCCL_IB_HCA, value: mine}], "+sleeper+"}]")
	ns.awaitPods(t)

	ns.awaitEvent(t, p.name, "CannotConnect")
	wantText(t, p.shell(t, "sidecar", "env"), "NCCL_IB_HCA=mine\n", "KUBEDAPL_PORTS=rxe")

	// rxe gives a pod on the pod network no address, so it opens its port as one on InfiniBand would.
	wantText(t, p.shell(t, "sidecar", `
		grep -q dapl0 /etc/dat.conf; ulimit -l
		echo 'port u2.0 nonthreadsafe default libdaplgo.so.2 kubedapl.2.0 "rxe0 1 cm=socket gid=1" ""' >/dev/shm/dat.conf
		DAT_OVERRIDE=/dev/shm/dat.conf dapltest -T L -D port -m 3 limit_lmr`), "unlimited\n")
	if got := p.shell(t, "main", "ulimit -l; ls /dev /etc"); strings.Contains(got, "unlimited") || strings.Contains(got, "infiniband") || strings.Contains(got, "dat.conf") {
		t.Errorf("the container that asked for nothing has a lifted limit, devices or a dat.conf:\n%s", got)
	}
}

// The pod has no annotation and brings its own dat.conf. It also shows that UID 1000 with no capability can pin 256 MiB.
func sharedPluginPod(t *testing.T) {
	const resource = "rdma/hca_shared_devices_a"
	ns, node := newNamespace(t, privileged), cluster.Guests[0]
	awaitAllocatable(t, node, resource, 63)
	p := ns.patchedPod(t, "shared", node, "kubedapl.io/rdma: null", "containers: [{name: main, resources: {limits: {"+resource+": 1}}, "+sleeper+"}]")
	ns.awaitPods(t)
	wantText(t, p.shell(t, "main", `
		test -z "$(env | grep -e KUBEDAPL_PORTS -e NCCL_)"
		export DAT_OVERRIDE=/dev/shm/dat.conf
		echo 'ofa-v2-cma u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "eth1 0" ""' >$DAT_OVERRIDE
		dtest -P ofa-v2-cma -b 14000000 -B 10 >&2 &
		until [ "$(grep VmPin /proc/$!/status | tr -dc 0-9)" -ge 262144 ]; do grep -q '^State:.[^Z]' /proc/$!/status; sleep 0.5; done
		cat /proc/$!/status; kill -KILL $!`), "Uid:\t1000\t", "CapEff:\t0000000000000000")
	awaitGrant(t, p, resource, lab.RoCE)
}

// The test plays Multus and the SR-IOV plugin: it gives each pod an interface net1 and a siw device on it.
func secondNetwork(t *testing.T) {
	ns := newNamespace(t, privileged)
	nodes := cluster.Guests[1:]
	var soft, external []pod
	for _, node := range nodes {
		soft = append(soft, ns.patchedPod(t, "soft-"+node.Name, node, "kubedapl.io/pool: soft, kubedapl.io/interfaces: net1", "hostNetwork: false"))
		external = append(external, ns.patchedPod(t, "external-"+node.Name, node, "kubedapl.io/rdma: external, kubedapl.io/interfaces: net1", `
			hostNetwork: false, volumes: [{name: rdma, hostPath: {path: /dev/infiniband}}],
			containers: [{name: main, image: "kubedapl:`+version.Release+`", command: [sleep, infinity],
				securityContext: {privileged: true}, volumeMounts: [{name: rdma, mountPath: /dev/infiniband}]}]`))
	}
	ns.awaitPods(t)

	address := func(host int) string { return "10.13.0." + strconv.Itoa(host) }
	for i := range nodes {
		soft[i].plugIn(t, address(10+i), "true")
		external[i].plugIn(t, address(20+i), "rdma link add vf0 type siw netdev net1; chmod 0666 /dev/infiniband/*")
		t.Cleanup(func() { onNode(t, nodes[i], "rdma link delete vf0") })
	}
	t.Run("soft", func(t *testing.T) {
		wantText(t, soft[0].exec(t, "cat /etc/dat.conf"), `"net1 0 transport=soft"`)
		wantText(t, soft[0].exec(t, "env"), "KUBEDAPL_NETDEVS=net1\n")
		transact(t, end{soft[0], ours}, end{soft[1], ours}, address(10))
	})
	t.Run("external", func(t *testing.T) { transact(t, end{external[0], ours}, end{external[1], ours}, address(20)) })
}

// plugIn gives the pod a macvlan net1 on the iWARP rail's wire, and runs a script in its network namespace.
func (p pod) plugIn(t *testing.T, address, script string) {
	t.Helper()
	id := p.ns.kubectl(t, "get", "pod", p.name, "--output=jsonpath={.status.containerStatuses[0].containerID}")
	onNode(t, p.node, fmt.Sprintf(`
		pid=$(cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/%s/init.pid)
		ip link add link %s name net1 netns "$pid" type macvlan mode bridge
		nsenter --net --target "$pid" sh -ec 'ip address add %s/24 dev net1; ip link set net1 up; %s'`,
		strings.TrimPrefix(id, "containerd://"), lab.IWARP.Netdev, address, script))
}
