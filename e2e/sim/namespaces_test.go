package sim

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// A quota on limits refuses a pod that has none.
func limitsQuota(s *site) {
	for name, most := range map[corev1.ResourceName]string{corev1.ResourceLimitsCPU: "100", corev1.ResourceLimitsMemory: "100Gi"} {
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: string(name)}}
		quota.Spec.Hard = corev1.ResourceList{name: resource.MustParse(most)}
		must(s, s.api.Create(s.Context(), quota))
		testenv.Eventually(s, func() error {
			if must(s, s.api.Get(s.Context(), client.ObjectKeyFromObject(quota), quota)); len(quota.Status.Used) == 0 {
				return fmt.Errorf("quota %s is not yet in force", name)
			}
			return nil
		})
	}
	s.wantLimits()
}

// Its default limits are below a runner's requests.
func lowLimitRange(s *site) {
	low := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("1Mi")}
	must(s, s.api.Create(s.Context(), &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "low"},
		Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Default: low}}},
	}))
	s.wantLimits()
}

// wantLimits runs a test, whose runners must have a processor for each port.
func (s *site) wantLimits() {
	s.Helper()
	test, hold := s.startHeld()
	if limits := s.runners(test)[0].Spec.Containers[0].Resources.Limits; limits.Cpu().Value() != siteRails+1 || limits.Memory().IsZero() {
		s.Errorf("the limits are %v", limits)
	}
	hold.release()
	s.finish(test, v1alpha1.PhasePassed)
}

func pullSecrets(s *site) {
	must(s, s.api.Create(s.Context(), &corev1.ServiceAccount{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "default"}, ImagePullSecrets: []corev1.LocalObjectReference{{Name: "account"}},
	}))
	test, hold := s.startHeld()
	if got := fmt.Sprint(s.runners(test)[0].Spec.ImagePullSecrets); got != "[{chart} {account}]" {
		s.Errorf("the pull secrets are %s", got)
	}
	hold.release()
	s.finish(test, v1alpha1.PhasePassed)
}
