package testrun

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	// idleTimeout is how long a runner outlives an operator that has gone.
	idleTimeout = 15 * time.Minute
	// startTimeout is how long a runner may take to start, which includes pulling its image.
	startTimeout  = 5 * time.Minute
	runnerUser    = 65532
	containerName = "runner"
)

// runnerSuffix is a hash, since a node's name may be as long as a pod's.
func runnerSuffix(node string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(node))) }

// runnerPod returns test's runner for node. But for host networking, it meets Pod Security's restricted level.
func runnerPod(test *v1alpha1.DaplTest, p *testPlan, node *corev1.Node, opts Options) *corev1.Pod {
	user := test.Spec.Runner.DeepCopy()
	user.Resources = runnerResources(user.Resources, opts.Runner.Resources, p.portCount(node.Name))
	meta := ownedMeta(test, runnerSuffix(node.Name))
	meta.Annotations = user.Annotations
	meta.Labels = labels.Merge(user.Labels, meta.Labels)
	meta.Labels[v1alpha1.LabelRole] = v1alpha1.RoleRunner
	meta.Labels["app.kubernetes.io/name"] = "dapltest-runner"
	if p.Pool != v1alpha1.PoolSoft {
		user.Resources.Limits[v1alpha1.ResourceProbe] = resource.MustParse("1")
	}
	return &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		Containers:                    []corev1.Container{runnerContainer(string(test.UID), node.Name, user, opts)},
		Volumes:                       []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		Affinity:                      affinityTo(node.Name),
		Tolerations:                   tolerationsOn(node, p.Pool, &test.Spec, opts.Runner.Tolerations),
		PriorityClassName:             user.PriorityClassName,
		ImagePullSecrets:              union(user.ImagePullSecrets, opts.Runner.ImagePullSecrets),
		HostNetwork:                   p.HostNetwork,
		RestartPolicy:                 corev1.RestartPolicyNever,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(5)),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(int64(runnerUser)),
			RunAsGroup:     new(int64(runnerUser)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}}
}

func runnerContainer(test, node string, user *v1alpha1.Runner, opts Options) corev1.Container {
	port := int32(opts.Port)
	return corev1.Container{
		Name:            containerName,
		Image:           cmp.Or(user.Image, opts.Image),
		ImagePullPolicy: opts.PullPolicy,
		Command:         []string{"dapltest", "runner"},
		Args:            []string{"--address=$(POD_IP)", fmt.Sprint("--port=", port), fmt.Sprint("--idle=", idleTimeout)},
		Env: []corev1.EnvVar{
			{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
			{Name: runnerapi.EnvTest, Value: test},
			{Name: runnerapi.EnvOperatorKey, Value: opts.Identity.Public().Encode()},
			{Name: runnerapi.EnvIdentity, Value: opts.Identity.Runner(test, node).Encode()},
		},
		// On the host's network this becomes a host port, so the scheduler waits for an earlier test's runner to go.
		Ports: []corev1.ContainerPort{{Name: "runner", ContainerPort: port}},
		StartupProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}},
			PeriodSeconds:    1,
			FailureThreshold: int32(startTimeout / time.Second),
		},
		Resources:                user.Resources,
		VolumeMounts:             []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// affinityTo leaves placement to the scheduler, which honours taints, cordons and free resources.
func affinityTo(node string) *corev1.Affinity {
	named := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{named}}},
		},
	}}
}
