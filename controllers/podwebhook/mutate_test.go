package podwebhook

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newPod has a plain init container, a sidecar, and containers a and b. "@" stands for "kubedapl.io/".
func newPod(t *testing.T, annotations, fieldsOfA string) *corev1.Pod {
	t.Helper()
	const restricted = "image: image, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}"
	text := fmt.Sprintf(`{metadata: {generateName: pod-, annotations: {%s}}, spec: {
		securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
		initContainers: [{name: init, %[3]s}, {name: sidecar, restartPolicy: Always, %[3]s}],
		containers: [{name: a, %[3]s, %[2]s}, {name: b, %[3]s}]}}`, annotations, fieldsOfA, restricted)
	pod := &corev1.Pod{}
	must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "@", "kubedapl.io/")), pod))
	return pod
}

// additions lists what the webhook has added to each container.
func additions(pod *corev1.Pod) string {
	var words []string
	for _, c := range podrequest.Containers(pod) {
		for name, limit := range c.Resources.Limits {
			if request := c.Resources.Requests[name]; isOurs(name) {
				words = append(words, fmt.Sprintf("%s:%s=%s/%s", c.Name, strings.TrimPrefix(string(name), "kubedapl.io/"), &request, &limit))
			}
		}
		for _, mount := range c.VolumeMounts {
			words = append(words, mount.SubPath+">"+mount.MountPath)
		}
		for _, env := range c.Env {
			words = append(words, env.Name+"="+env.Value)
		}
	}
	return strings.Join(words, " ")
}

func file(container string) string { return container + ">/etc/dat.conf DAT_OVERRIDE=/etc/dat.conf" }

// mixedCluster has a node with four ports in ib, one in roce, and three in the exclusive pool vf. Pool later has no node yet.
var mixedCluster = clusterPools{
	Pools:   Pools{Shares: map[string]int{"vf": 1, "later": 128, "roce": 16}},
	largest: func() string { return "ib" },
	someNode: func(fact string) bool {
		node := &v1alpha1.RDMANode{}
		for port := range strings.FieldsSeq("ib/ib ib/ib ib/ib ib/ib roce/roce vf/iwarp vf/iwarp vf/iwarp soft/soft") {
			pool, transport, _ := strings.Cut(port, "/")
			node.Status.Ports = append(node.Status.Ports, v1alpha1.Port{Pool: pool, Transport: v1alpha1.Transport(transport), Healthy: true})
		}
		return slices.Contains(facts(node), fact)
	},
}

func TestMutate(t *testing.T) {
	const net1 = "KUBEDAPL_ADDRESSES= KUBEDAPL_NETDEVS=net1 "
	for name, tc := range map[string]struct{ annotations, a, want, warning string }{
		"defaults":          {annotations: `@rdma: "1"`, want: "a:ib=1/1 " + file("a")},
		"default container": {annotations: `@rdma: all, kubectl.kubernetes.io/default-container: b`, want: "b:ib-all=1/1 " + file("b")},
		"sidecar":           {annotations: `@rdma: "1", @pool: soft, @containers: "b,sidecar"`, want: "sidecar:soft=1/1 " + file("sidecar") + " b:soft=1/1 " + file("b")},
		"external":          {annotations: `@rdma: external, @interfaces: net1, @dat-conf-path: /x`, want: "a>/x " + net1 + "DAT_OVERRIDE=/x"},
		"the user's own resource and variable": {
			annotations: `@rdma: "1", @interfaces: net1`, a: `resources: {limits: {@roce: 1}}, env: [{name: DAT_OVERRIDE, value: /etc/dat.conf}]`,
			want: "a:roce=1/1 a>/etc/dat.conf " + net1 + "DAT_OVERRIDE=/etc/dat.conf",
		},
		"four rails":                         {annotations: `@rdma: "4"`, want: "a:ib-x4=1/1 " + file("a")},
		"more rails than any node has":       {annotations: `@rdma: "8"`, want: "a:ib-x8=1/1 " + file("a"), warning: "no node has 8 healthy ports"},
		"any number of an exclusive pool":    {annotations: `@rdma: "3", @pool: vf`, want: "a:vf=3/3 " + file("a"), warning: "cannot connect"},
		"a pool whose nodes are yet to come": {annotations: `@rdma: "2"`, a: `resources: {limits: {@later-x2: 1}}`, want: "a:later-x2=1/1 " + file("a"), warning: "will stay Pending"},
		"RoCE with no address":               {annotations: `@rdma: "1", @pool: roce`, want: "a:roce=1/1 " + file("a"), warning: "cannot connect; set hostNetwork"},
		"cma with no address":                {annotations: `@rdma: "1", @provider: cma`, want: "a:ib=1/1 " + file("a"), warning: "cannot connect"},
		"an empty pool":                      {annotations: `@rdma: "1", @pool: iwarp`, want: "a:iwarp=1/1 " + file("a"), warning: "will stay Pending"},
	} {
		t.Run(name, func(t *testing.T) {
			pod := newPod(t, tc.annotations, tc.a)
			warnings, err := mutate(pod, mixedCluster)
			must(t, err)
			if diff := cmp.Diff(tc.want, additions(pod)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if got := strings.Join(warnings, "; "); !strings.Contains(got, tc.warning) || (tc.warning == "") != (got == "") {
				t.Errorf("warnings are %q, want %q", got, tc.warning)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct{ annotations, a, want string }{
		{`@rdma: "1", @containers: init`, "", "use any of: a, b, sidecar"},
		{`@rdma: "1", @pool: probe`, "", `"probe" is not one of: ib, roce, iwarp, soft, ibaux, roceaux, iwarpaux, later, vf`},
		{`@rdma: "3"`, "", "use one of: 1, 2, 4, 8, all"},
		{`@rdma: all, @pool: vf`, "", "use a number"},
		{`@rdma: "2", @pool: soft`, "", "has one port"},
		{`@rdma: "1", @pool: vf, @provider: scm`, "", "does not work over iwarp"},
		{`@rdma: "1", @pool: soft, @provider: cma`, "", "use one of: auto, go"},
		{`@rdma: "1", @pool: iwarp, @provider: scm`, "", "use one of: auto, go, cma"},
		{`@rdma: "1"`, `resources: {limits: {@ib: 2}}`, "the annotations mean kubedapl.io/ib: 1"},
		{`@rdma: all`, `resources: {limits: {@roce: 1}}`, "the annotations mean kubedapl.io/roce-all: 1"},
		{`@rdma: "1"`, `volumeMounts: [{name: mine, mountPath: /etc//dat.conf}]`, "already mounts volume mine"},
		{`@rdma: "1"`, `env: [{name: DAT_OVERRIDE, value: /mine}]`, "kubedapl.io/dat-conf-path"},
	} {
		if _, err := mutate(newPod(t, tc.annotations, tc.a), mixedCluster); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("{%s} {%s} gave %v, want a refusal with %q", tc.annotations, tc.a, err, tc.want)
		}
	}
}

func TestAllWarnsIfEveryNodeLacksARail(t *testing.T) {
	for minPorts, wantWarning := range map[int32]bool{0: true, 1: false, 2: true} {
		node := &v1alpha1.RDMANode{Status: v1alpha1.RDMANodeStatus{Ports: []v1alpha1.Port{
			{Pool: "ib", Transport: "ib", MinPorts: minPorts, Healthy: true},
			{Pool: "ib", Transport: "ib", MinPorts: minPorts, State: v1alpha1.PortStateMissing},
		}}}
		pools := clusterPools{someNode: func(fact string) bool { return slices.Contains(facts(node), fact) }}
		warnings, err := mutate(newPod(t, `@rdma: all, @pool: ib`, ""), pools)
		must(t, err)
		if strings.Contains(fmt.Sprint(warnings), "lacks a healthy rail") != wantWarning {
			t.Errorf("with minPorts %d the warnings are %q", minPorts, warnings)
		}
	}
}

func TestTheAdministratorsDefaultPoolWins(t *testing.T) {
	pools := mixedCluster
	pools.Default = "soft"
	if pool, err := pools.choose(podrequest.Request{}, nil); pool != "soft" {
		t.Errorf("chose %q, %v", pool, err)
	}
}
