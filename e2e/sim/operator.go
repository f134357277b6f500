package sim

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// StartOperator runs program as the chart would, with only the chart's rights, and returns once the
// API server can call its webhooks. Any earlier operator must have gone.
func (c *Cluster) StartOperator(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	operator := c.LaunchOperator(t, c.As(t, OperatorAccount, ""), program, args...)
	testenv.Eventually(t, func() error { return c.Create(t.Context(), Pod(Namespace, "trial", "external"), client.DryRunAll) })
	testenv.Eventually(t, func() error {
		return c.Create(t.Context(), &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "trial"}}, client.DryRunAll)
	})
	return operator
}

// LaunchOperator is StartOperator with another way to the API server, and without the wait.
func (c *Cluster) LaunchOperator(t testing.TB, api *rest.Config, program string, args ...string) *Process {
	t.Helper()
	// This spares the minute in which a killed leader's lease runs out.
	must(t, c.DeleteAllOf(t.Context(), &coordinationv1.Lease{}, client.InNamespace(Namespace)))
	return c.startReplica(t, api, program, c.webhookPort, args...)
}

func (c *Cluster) startReplica(t testing.TB, api *rest.Config, program string, webhookPort uint16, args ...string) *Process {
	t.Helper()
	local := []string{"--health-address=0", "--metrics-address=0", fmt.Sprint("--webhook-port=", webhookPort)}
	return StartProcess(t, api, program, slices.Concat(c.operatorArgs, local, args)...)
}

// WebhookAddress is where the API server calls the operator.
func (c *Cluster) WebhookAddress() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), c.webhookPort)
}

// Pod returns a pod with this value of the annotation kubedapl.io/rdma, or without it if that is empty.
func Pod(namespace, name, rdma string) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image", Command: []string{"sleep", "infinity"}}}},
	}
	if rdma != "" {
		pod.Annotations = map[string]string{v1alpha1.AnnotationRDMA: rdma}
	}
	if rdma == "external" {
		pod.Annotations[v1alpha1.AnnotationInterfaces] = "net1"
	}
	return pod
}
