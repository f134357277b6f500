package sim

import (
	"strings"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// Without an operator only new annotated pods are refused. The next one restores what was deleted meanwhile.
func operatorDown(s *site, program string) {
	operator := s.api.StartOperator(s, program)
	pod := Pod(s.name, "annotated", "1")
	pod.Spec.NodeName = s.nodes[0]
	must(s, s.api.Create(s.Context(), pod))
	must(s, fakenode.Grant(s.Context(), s.api, pod))
	before := s.awaitDatConf(pod)
	operator.Kill()

	if err := s.api.Create(s.Context(), Pod(s.name, "refused", "1")); err == nil || !strings.Contains(err.Error(), "pods.kubedapl.io") {
		s.Errorf("an annotated pod must not start without its port, but creating one gave: %v", err)
	}
	plain := Pod(s.name, "plain", "")
	must(s, s.api.Create(s.Context(), plain))
	for _, running := range []*corev1.Pod{plain, pod} {
		running.Labels = labels.Merge(running.Labels, labels.Set{"edited": "yes"})
		must(s, s.api.Update(s.Context(), running))
		running.Status.Phase = corev1.PodRunning
		must(s, s.api.Status().Update(s.Context(), running))
	}
	must(s, s.api.Delete(s.Context(), before))

	s.api.StartOperator(s, program)
	if diff := cmp.Diff(before.Data, s.awaitDatConf(pod).Data); diff != "" {
		s.Errorf("the dat.conf has changed (-before +after):\n%s", diff)
	}
}

// The other replica writes a pod's dat.conf without waiting for the Lease to run out.
func leaderKilled(s *site, program string) {
	leader := s.api.StartOperator(s, program)
	holder := func() string {
		var lease coordinationv1.Lease
		testenv.Eventually(s, func() error {
			return s.api.Get(s.Context(), client.ObjectKey{Namespace: Namespace, Name: OperatorAccount}, &lease)
		})
		return *lease.Spec.HolderIdentity
	}
	dead := holder()
	s.api.startReplica(s, s.api.As(s, OperatorAccount, ""), program, FreeAddress(s).Port())
	pod := Pod(s.name, "annotated", "1")
	pod.Spec.NodeName = s.nodes[0]
	must(s, s.api.Create(s.Context(), pod))
	leader.Kill()

	must(s, fakenode.Grant(s.Context(), s.api, pod))
	if s.awaitDatConf(pod); holder() != dead {
		s.Error("the pod had to wait for an election")
	}
}

func (s *site) awaitDatConf(pod *corev1.Pod) *corev1.ConfigMap {
	s.Helper()
	configMap := &corev1.ConfigMap{}
	testenv.Eventually(s, func() error {
		return s.api.Get(s.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: pod.Spec.Volumes[0].ConfigMap.Name}, configMap)
	})
	return configMap
}
