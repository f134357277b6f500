package runnerpod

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
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	// idleTimeout is how long a runner outlives an operator that has gone.
	idleTimeout = 15 * time.Minute
	// startTimeout is how long a runner may take to start, which includes pulling its image.
	startTimeout = 5 * time.Minute
	// runnerUser is the image's. A test's own image is given it too, as that may be root's.
	runnerUser     = 65532
	serviceAccount = "default"
	containerName  = "runner"
	tokenDir       = "/run/kubedapl-runner"
	tokenFile      = "token"
)

// A service mesh would come between the operator and a runner, and between two runners. An autoscaler would
// take a node that only a test is using for idle.
var (
	runnerLabels = labels.Set{"sidecar.istio.io/inject": "false", "istio.io/dataplane-mode": "none", "kuma.io/sidecar-injection": "disabled"}

	runnerAnnotations = labels.Set{
		"linkerd.io/inject": "disabled", "karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
	}
)

// Config holds what the runners of all tests have in common.
type Config struct {
	// Operator is the key that runners trust.
	Operator   runnerapi.PublicKey
	Image      string
	PullPolicy corev1.PullPolicy
	Defaults   Defaults
	// AssignedUIDs says that the platform gives each pod its user, and refuses a pod that names one.
	AssignedUIDs bool
	// Port is the first of the TCP ports on which runners take calls.
	Port uint16
	// BlockedTimeout is how long an obstacle, such as a failing image pull, may last before a test goes on without the node.
	BlockedTimeout time.Duration
}

// runnerSuffix is a hash, since a node's name may be as long as a pod's.
func runnerSuffix(node string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(node))) }

// pod returns test's runner for a node with that many ports. But for host networking, it meets Pod Security's restricted level.
func (c *Config) pod(test *v1alpha1.DaplTest, p *planner.Plan, node *corev1.Node, ports int) *corev1.Pod {
	user := test.Spec.Runner.DeepCopy()
	user.Resources = runnerResources(user.Resources, c.Defaults.Resources, ports)
	meta := owned.Meta(test, runnerSuffix(node.Name))
	meta.Annotations = labels.Merge(runnerAnnotations, user.Annotations)
	meta.Labels = labels.Merge(labels.Merge(runnerLabels, user.Labels), meta.Labels)
	meta.Labels[v1alpha1.LabelRole] = v1alpha1.RoleRunner
	meta.Labels["app.kubernetes.io/name"] = "dapltest-runner"
	if p.Pool != v1alpha1.PoolSoft {
		user.Resources.Limits[v1alpha1.ResourceProbe] = resource.MustParse("1")
	}
	security := &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}}
	if user.Image != "" && !c.AssignedUIDs {
		security.RunAsUser, security.RunAsGroup = new(int64(runnerUser)), new(int64(runnerUser))
	}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		Containers:                    []corev1.Container{c.container(user, int32(c.Port+p.PortOffset))},
		Volumes:                       volumes(),
		Affinity:                      affinityTo(node.Name),
		Tolerations:                   planner.Tolerations(node, p.Pool, &test.Spec, c.Defaults.Tolerations),
		PriorityClassName:             user.PriorityClassName,
		ImagePullSecrets:              union(user.ImagePullSecrets, c.Defaults.ImagePullSecrets),
		HostNetwork:                   p.HostNetwork,
		RestartPolicy:                 corev1.RestartPolicyNever,
		ServiceAccountName:            serviceAccount,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		TerminationGracePeriodSeconds: new(int64(5)),
		SecurityContext:               security,
	}}
	if user.Image != "" && test.Spec.OnlyPerftest() {
		c.copyRunner(&pod.Spec)
	}
	return pod
}

func (c *Config) container(user *v1alpha1.Runner, port int32) corev1.Container {
	return corev1.Container{
		Name:            containerName,
		Image:           cmp.Or(user.Image, c.Image),
		ImagePullPolicy: c.PullPolicy,
		Command:         []string{"dapltest", "runner"},
		Args: []string{
			"--address=$(POD_IP)", fmt.Sprint("--port=", port), fmt.Sprint("--idle=", idleTimeout),
			"--operator-key=" + c.Operator.Encode(), "--token-file=" + tokenDir + "/" + tokenFile,
		},
		Env: []corev1.EnvVar{
			{Name: "POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
		},
		// On the host's network this becomes a host port, so the scheduler waits for an earlier test's runner to go.
		Ports: []corev1.ContainerPort{{Name: "runner", ContainerPort: port}},
		StartupProbe: &corev1.Probe{
			ProbeHandler:     corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}},
			PeriodSeconds:    1,
			FailureThreshold: int32(startTimeout / time.Second),
		},
		Resources:                user.Resources,
		VolumeMounts:             []corev1.VolumeMount{{Name: "tmp", MountPath: "/tmp"}, {Name: "token", MountPath: tokenDir, ReadOnly: true}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// volumes include a token that is good only for showing the operator which pod a runner is.
func volumes() []corev1.Volume {
	token := corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: runnerapi.TokenAudience, Path: tokenFile}}
	return []corev1.Volume{
		{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: "token", VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{token}}}},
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
