package cli

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// scene is a pod as the webhook, the scheduler, a device plugin and the operator leave it when all goes well.
type scene struct {
	pod     corev1.Pod
	device  string
	hasFile bool
}

func (w *world) stage(t *testing.T, name string, spoil func(*scene)) {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: "default", Name: name}
	s := &scene{device: "mlx5_0", hasFile: true, pod: corev1.Pod{
		ObjectMeta: meta,
		Spec: corev1.PodSpec{
			NodeName: "b", HostNetwork: true,
			Containers: []corev1.Container{{Name: "main", Image: "image"}},
			Volumes: []corev1.Volume{{Name: datConfVolume, VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
			}}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}}
	s.pod.Annotations = map[string]string{v1alpha1.AnnotationRDMA: "1"}
	s.pod.Labels = map[string]string{v1alpha1.LabelRole: v1alpha1.RoleWorkload}
	s.ask("roce")
	spoil(s)

	status := s.pod.Status
	must(t, w.Create(t.Context(), &s.pod))
	status.QOSClass = s.pod.Status.QOSClass
	s.pod.Status = status
	must(t, w.Status().Update(t.Context(), &s.pod))
	if s.hasFile {
		must(t, w.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta}))
	} else {
		must(t, w.Create(t.Context(), &corev1.Event{
			ObjectMeta: meta, Type: corev1.EventTypeWarning, Reason: "Refused", Message: "exceeded quota",
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "default", Name: name, UID: s.pod.UID},
		}))
	}
	if s.device != "" {
		node := w.node(t, "b")
		node.Status.Grants = append(node.Status.Grants, v1alpha1.Grant{
			Namespace: "default", Pod: name, PodUID: s.pod.UID, Container: "main", Resource: v1alpha1.PoolResource("roce"),
			Ports: []v1alpha1.PortRef{{Node: "b", Device: s.device, Port: 1}},
		})
		must(t, w.Status().Update(t.Context(), node))
	}
}

func (s *scene) ask(pool string) {
	s.pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{v1alpha1.PoolResource(pool): resource.MustParse("1")}
}

func (s *scene) unschedule() {
	s.pod.Spec.NodeName, s.device = "", ""
	s.pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "3 Insufficient cpu."},
	}}
}

func (w *world) testWhy(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*scene)
		want  string
	}{
		"plain":       {func(s *scene) { s.pod.Annotations, s.pod.Labels = nil, nil }, "does not ask for RDMA"},
		"unseen":      {func(s *scene) { s.pod.Labels = nil }, "did not see it being created"},
		"no-pool":     {func(s *scene) { s.unschedule(); s.ask("ib") }, "no node has a port in pool ib"},
		"no-room":     {(*scene).unschedule, "has no node: 3 Insufficient cpu."},
		"ended":       {func(s *scene) { s.pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"} }, "has ended, and holds no ports: Evicted"},
		"no-grant":    {func(s *scene) { s.device = "" }, "node b has not reported giving pod no-grant a port"},
		"no-plugin":   {func(s *scene) { s.pod.Spec.NodeName = "z" }, "node z has not reported"},
		"link-down":   {func(s *scene) { s.device = "mlx5_1" }, "holds mlx5_1:1 on node b: the link is down"},
		"unplugged":   {func(s *scene) { s.device = "mlx5_5" }, "the node no longer has it"},
		"pod-network": {func(s *scene) { s.pod.Spec.HostNetwork = false }, "has no address on its port"},
		"no-file":     {func(s *scene) { s.hasFile = false }, "Event Refused: exceeded quota"},
		"no-image": {func(s *scene) {
			waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
			s.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: waiting}}
		}, "is not running: ErrImagePull"},
	} {
		w.stage(t, name, c.spoil)
		w.dapl(t, "why", name).want(exitTrouble, "NOT READY:", c.want, "Next step:")
	}
	w.stage(t, "well", func(*scene) {})
	w.dapl(t, "why", "pod/well").want(exitWell, "READY: pod well has 1 port (mlx5_0:1) and its dat.conf on node b.")
	w.dapl(t, "why", "absent").want(exitError, "error: namespace default has no pod absent")

	// Someone who may read only pods learns what those show, and is never told that all is well.
	meta := metav1.ObjectMeta{Namespace: "default", Name: "pods"}
	must(t, w.Create(t.Context(), &rbacv1.Role{
		ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}}},
	}))
	must(t, w.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "pods"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "tenant"}},
	}))
	testenv.Eventually(t, func() error { return w.dapl(t, "why", "no-pool", "--as", "tenant").ends(exitTrouble) })
	w.dapl(t, "why", "no-pool", "--as", "tenant").want(exitTrouble, "NOT READY: pod no-pool has no node", "Not checked:")
	w.dapl(t, "why", "well", "--as", "tenant").want(exitError, "error: pod well shows nothing wrong, but")
}
