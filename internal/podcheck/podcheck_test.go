package podcheck

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestCheck(t *testing.T) {
	type ports = []v1alpha1.Port
	var (
		ib   = ports{{Device: "mlx5_0", Port: 1, Transport: "ib"}}
		roce = ports{{Device: "mlx5_0", Port: 1, Transport: "roce"}}
		bare = v1alpha1.Port{Device: "mlx5_1", Port: 1, Transport: "roce", Warnings: []v1alpha1.PortWarning{{Reason: v1alpha1.WarningNoAddress}}}
	)
	withParams := func(port v1alpha1.Port, params string) ports {
		port.Params = params
		return ports{port}
	}
	const (
		host, net1         = "hostNetwork: true", "kubedapl.io/interfaces: net1"
		ipcLock            = "capabilities: {add: [IPC_LOCK]}"
		noNRI, exclusive   = v1alpha1.ConditionMemlockLifted, v1alpha1.ConditionSharedNamespaces
		noAddress, limited = "CannotConnect: pod p has no address", "MemlockLimited: on node n1, container main of pod p keeps"
	)
	for name, c := range map[string]struct {
		annotations, spec, security string
		ports                       ports
		falseCondition, want        string
	}{
		"InfiniBand on the pod network":   {ports: ib},
		"InfiniBand with provider cma":    {ports: ib, annotations: "kubedapl.io/provider: CMA", want: noAddress},
		"InfiniBand with cm=rdma":         {ports: withParams(ib[0], "cm=rdma"), want: noAddress},
		"RoCE on the pod network":         {ports: roce, want: noAddress},
		"RoCE on the host's network":      {ports: roce, spec: host},
		"RoCE on the pod's own interface": {ports: ports{bare}, annotations: net1},
		"a host with no address":          {ports: append(roce, bare), spec: host, want: "CannotConnect: pod p uses the network of node n1, which has no IP address on mlx5_1:1"},
		"cm=socket needs none":            {ports: withParams(bare, "cm=socket"), spec: host},

		"exclusive namespaces":         {ports: ib, falseCondition: exclusive, want: "CannotConnect: pod p cannot open"},
		"exclusive, on the host":       {ports: ib, falseCondition: exclusive, spec: host},
		"exclusive, with its own VF":   {falseCondition: exclusive, annotations: net1},
		"no NRI":                       {ports: ib, falseCondition: noNRI, want: limited},
		"no NRI, with its own VF":      {falseCondition: noNRI, annotations: net1, want: limited},
		"soft locks no memory":         {ports: ports{{Transport: "soft"}}, falseCondition: noNRI},
		"IPC_LOCK as root":             {ports: ib, falseCondition: noNRI, security: ipcLock},
		"privileged":                   {ports: ib, falseCondition: noNRI, security: "privileged: true"},
		"IPC_LOCK as another user":     {ports: ib, falseCondition: noNRI, security: ipcLock, spec: "securityContext: {runAsUser: 1000}", want: limited},
		"IPC_LOCK in a user namespace": {ports: ib, falseCondition: noNRI, security: ipcLock, spec: "hostUsers: false", want: limited},
	} {
		t.Run(name, func(t *testing.T) {
			pod := &corev1.Pod{}
			if err := yaml.UnmarshalStrict(fmt.Appendf(nil, `{metadata: {name: p, annotations: {%s}}, spec: {nodeName: n1, containers: [
				{name: bystander}, {name: main, volumeMounts: [{name: kubedapl-dat-conf}], securityContext: {%s}}], %s}}`,
				c.annotations, c.security, c.spec), pod); err != nil {
				t.Fatal(err)
			}
			node := &v1alpha1.RDMANodeStatus{Conditions: []metav1.Condition{{Type: c.falseCondition, Status: metav1.ConditionFalse}}}
			var got []string
			for _, problem := range Check(pod, c.ports, node) {
				got = append(got, fmt.Sprintf("%s: %s", problem.Reason, problem.What))
			}
			if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], c.want)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
