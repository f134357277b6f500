package cli

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// podFixture is a pod as the webhook, the scheduler, a device plugin and the operator leave it when all goes well.
type podFixture struct {
	pod     corev1.Pod
	device  string
	hasFile bool
}

func (w *fixture) addPod(t *testing.T, name string, change func(*podFixture)) {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: "default", Name: name}
	s := &podFixture{device: "mlx5_0", hasFile: true, pod: corev1.Pod{
		ObjectMeta: meta,
		Spec: corev1.PodSpec{
			NodeName: "b", HostNetwork: true,
			Containers: []corev1.Container{{Name: "main", Image: "image", VolumeMounts: []corev1.VolumeMount{{Name: v1alpha1.DatConfVolume, MountPath: "/etc/dat.conf"}}}},
			Volumes: []corev1.Volume{{Name: v1alpha1.DatConfVolume, VolumeSource: corev1.VolumeSource{
				ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}},
			}}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}}
	s.pod.Annotations = map[string]string{v1alpha1.AnnotationRDMA: "1"}
	s.pod.Labels = map[string]string{v1alpha1.LabelRole: v1alpha1.RoleWorkload}
	s.ask("roce")
	change(s)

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

func (s *podFixture) ask(pool string) {
	s.pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{v1alpha1.PoolResource(pool): resource.MustParse("1")}
}

func (s *podFixture) unschedule() {
	s.pod.Spec.NodeName, s.device = "", ""
	s.pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "3 Insufficient cpu."},
	}}
}

func (w *fixture) testWhy(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*podFixture)
		want   string
	}{
		"plain":       {func(s *podFixture) { s.pod.Annotations, s.pod.Labels = nil, nil }, "does not ask for RDMA"},
		"unseen":      {func(s *podFixture) { s.pod.Labels = nil }, "did not see it being created"},
		"no-pool":     {func(s *podFixture) { s.unschedule(); s.ask("ib") }, "no node has a port in pool ib"},
		"no-room":     {(*podFixture).unschedule, "has no node: 3 Insufficient cpu."},
		"ended":       {func(s *podFixture) { s.pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted"} }, "has ended, and holds no ports: Evicted"},
		"no-grant":    {func(s *podFixture) { s.device = "" }, "node b has not reported giving pod no-grant a port"},
		"no-plugin":   {func(s *podFixture) { s.pod.Spec.NodeName = "z" }, "node z has not reported"},
		"link-down":   {func(s *podFixture) { s.device = "mlx5_1" }, "holds mlx5_1:1 on node b: the link is down"},
		"unplugged":   {func(s *podFixture) { s.device = "mlx5_5" }, "the node no longer has it"},
		"pod-network": {func(s *podFixture) { s.pod.Spec.HostNetwork = false }, "has no address on its port"},
		"no-file":     {func(s *podFixture) { s.hasFile = false }, "Event Refused: exceeded quota"},
		"no-image": {func(s *podFixture) {
			waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
			s.pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: waiting}}
		}, "is not running: ErrImagePull"},
	} {
		w.addPod(t, name, c.change)
		w.dapl(t, "why", name).want(exitTrouble, "NOT READY:", c.want, "Next step:")
	}
	w.addPod(t, "well", func(*podFixture) {})
	w.dapl(t, "why", "pod/well").want(exitWell, "READY: pod well has 1 port (mlx5_0:1) and its dat.conf on node b.")
	w.testWhyReadsTheNode(t)
	w.testWhyReadsClaims(t)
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

// testWhyReadsTheNode changes node b under the pod named well, one fact at a time.
func (w *fixture) testWhyReadsTheNode(t *testing.T) {
	with := func(name string, change func(*v1alpha1.RDMANodeStatus), check func()) {
		node := w.node(t, name)
		original := node.Status.DeepCopy()
		change(&node.Status)
		must(t, w.Status().Update(t.Context(), node))
		check()
		node.Status = *original
		must(t, w.Status().Update(t.Context(), node))
	}
	setFalse := func(condition, message string) func(*v1alpha1.RDMANodeStatus) {
		return func(status *v1alpha1.RDMANodeStatus) {
			status.Conditions = []metav1.Condition{{Type: condition, Status: metav1.ConditionFalse, Reason: "Test", Message: message, LastTransitionTime: metav1.Now()}}
		}
	}
	with("b", setFalse(v1alpha1.ConditionMemlockLifted, ""), func() {
		w.dapl(t, "why", "well").want(exitTrouble, "NOT READY:", "keeps the runtime's limit on locked memory", "LimitMEMLOCK")
	})
	with("b", setFalse(v1alpha1.ConditionSharedNamespaces, ""), func() {
		w.dapl(t, "why", "pod-network").want(exitTrouble, "NOT READY:", "exclusive RDMA namespace mode")
	})
	with("b", setFalse(v1alpha1.ConditionSelectorsMatch, "No port is in pool ib."), func() {
		w.dapl(t, "why", "no-pool").want(exitTrouble, "NOT READY:", "Also: node b says: No port is in pool ib.")
	})
	with("b", func(status *v1alpha1.RDMANodeStatus) {
		status.HeartbeatTime = new(metav1.NewTime(time.Now().Add(-time.Hour)))
	}, func() {
		w.dapl(t, "why", "well").want(exitTrouble, "NOT READY: node b is stale", "no heartbeat for 60m")
	})
	with("b", func(status *v1alpha1.RDMANodeStatus) {
		status.Ports[0].Warnings = []v1alpha1.PortWarning{{Reason: v1alpha1.WarningPCIeDowngraded, Message: "x8, not x16"}}
	}, func() {
		w.dapl(t, "why", "well").want(exitWell, "READY:", "Warning PCIeDowngraded on mlx5_0:1: x8, not x16")
	})

	w.addPod(t, "all", func(s *podFixture) {
		s.unschedule()
		s.pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{v1alpha1.PoolAllResource("roce"): resource.MustParse("1")}
	})
	w.dapl(t, "why", "all").want(exitTrouble, "NOT READY: pod all has no node")
	with("a", func(status *v1alpha1.RDMANodeStatus) { status.Ports[0].Healthy = false }, func() {
		w.dapl(t, "why", "all").want(exitTrouble, "NOT READY:", "every node of pool roce lacks a healthy rail", "minPorts")
	})
}

func (w *fixture) testWhyReadsClaims(t *testing.T) {
	add := func(name, class string, change func(*podFixture)) {
		must(t, w.Create(t.Context(), &resourceapi.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
			Spec: resourceapi.ResourceClaimSpec{Devices: resourceapi.DeviceClaim{Requests: []resourceapi.DeviceRequest{
				{Name: "port", Exactly: &resourceapi.ExactDeviceRequest{DeviceClassName: class}},
			}}},
		}))
		w.addPod(t, name, func(s *podFixture) {
			s.device, s.pod.Annotations, s.pod.Labels = "", nil, nil
			s.pod.Spec.Volumes, s.pod.Spec.Containers = nil, []corev1.Container{{Name: "main", Image: "image"}}
			s.pod.Spec.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: "rdma"}}
			s.pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "rdma", ResourceClaimName: &name}}
			change(s)
		})
	}
	add("gpu-only", "gpu.example.com", func(*podFixture) {})
	w.dapl(t, "why", "gpu-only").want(exitTrouble, "NOT READY:", "does not ask for RDMA")
	add("claims-ib", "ib-all.kubedapl.io", (*podFixture).unschedule)
	w.dapl(t, "why", "claims-ib").want(exitTrouble, "NOT READY:", "needs ib-all.kubedapl.io, but no node has a port in pool ib", "in the claim's class")

	add("unused", "roce.kubedapl.io", func(s *podFixture) { s.pod.Spec.Containers[0].Resources.Claims = nil })
	w.dapl(t, "why", "unused").want(exitTrouble, "NOT READY: no container of pod unused uses claim rdma")

	add("claims", "roce.kubedapl.io", func(*podFixture) {})
	var pod corev1.Pod
	must(t, w.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "claims"}, &pod))
	must(t, w.Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "claims"}, Type: corev1.EventTypeWarning,
		Reason: "FailedPrepareDynamicResources", Message: "parameter provider is wrong",
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: "default", Name: pod.Name, UID: pod.UID},
	}))
	w.dapl(t, "why", "claims").want(exitTrouble, "NOT READY: node b has not prepared claim claims", "parameter provider is wrong")
	node := w.node(t, "b")
	node.Status.Grants = append(node.Status.Grants, v1alpha1.Grant{
		Namespace: "default", Pod: "claims", Container: "main", Resource: v1alpha1.Driver, Claim: "claims",
		Ports: []v1alpha1.PortRef{{Node: "b", Device: "mlx5_0", Port: 1}},
	})
	must(t, w.Status().Update(t.Context(), node))
	w.dapl(t, "why", "claims").want(exitWell, "READY: pod claims has 1 port (mlx5_0:1)")
}
