package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/podcheck"
)

// obstacle is one reason why a pod has no working RDMA.
type obstacle struct{ what, remedy string }

func blocked(remedy, format string, args ...any) []obstacle {
	return []obstacle{{strings.TrimSuffix(fmt.Sprintf(format, args...), "."), remedy}}
}

// obstacles follows a pod from admission to running, and stops at the first step that has not gone well.
func (s *podState) obstacles() []obstacle {
	for _, step := range []func() []obstacle{s.admission, s.scheduling, s.ending, s.heartbeat, s.granting, s.ports, s.datConf, s.starting} {
		if found := step(); len(found) > 0 {
			return found
		}
	}
	return nil
}

func (s *podState) admission() []obstacle {
	_, asks := s.pod.Annotations[v1alpha1.AnnotationRDMA]
	switch admitted := s.pod.Labels[v1alpha1.LabelRole] == v1alpha1.RoleWorkload; {
	case admitted, s.claim != nil:
		return nil
	case !asks && len(s.pod.Spec.ResourceClaims) > 0 && len(s.unread) > 0: // one of them may be for ports
		return nil
	case asks:
		return blocked("create the pod again, with kubedapl installed; an annotation that is added later has no effect",
			"pod %s has the annotation %s, but kubedapl did not see it being created", s.pod.Name, v1alpha1.AnnotationRDMA)
	}
	return blocked(fmt.Sprintf(`add the annotation %s: "1" to the pod, or to its owner's pod template, and create it again`, v1alpha1.AnnotationRDMA),
		"pod %s does not ask for RDMA", s.pod.Name)
}

// resource returns the resource of ours that the pod asks for, and its pool. An external device has neither.
func (s *podState) resource() (name corev1.ResourceName, pool string) {
	if s.claim != nil {
		return s.claim.resource, s.claim.pool
	}
	for _, container := range slices.Concat(s.pod.Spec.InitContainers, s.pod.Spec.Containers) {
		for name := range container.Resources.Limits {
			if pool := v1alpha1.ResourcePool(name); pool != "" {
				return name, pool
			}
		}
	}
	return "", ""
}

func (s *podState) scheduling() []obstacle {
	if s.pod.Spec.NodeName != "" {
		return nil
	}
	if found := s.capacity(); len(found) > 0 {
		return found
	}
	reason := "the scheduler has not looked at it"
	for _, condition := range s.pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			reason = cmp.Or(condition.Message, condition.Reason, reason)
		}
	}
	return blocked("make room on a node that has healthy ports; kubectl dapl ports lists them", "pod %s has no node: %s", s.pod.Name, reason)
}

// capacity finds out whether no node at all could give the pod its ports.
func (s *podState) capacity() []obstacle {
	name, pool := s.resource()
	if name == "" || !s.nodesKnown {
		return nil
	}
	ports := portsOf(s.nodes, pool)
	if len(ports) == 0 {
		where := "the annotation " + v1alpha1.AnnotationPool
		if s.claim != nil {
			where = "the claim's class"
		}
		return append(blocked("see the pools with kubectl get rdmanodes, and name one in "+where,
			"pod %s needs %s, but no node has a port in pool %s", s.pod.Name, name, pool), s.selectors(pool)...)
	}
	if found := s.frontEnd(ports[0].Port); len(found) > 0 {
		return found
	}
	seePorts := "see why with kubectl dapl ports --pool " + pool
	if !slices.ContainsFunc(ports, func(port nodePort) bool { return port.trouble() == "" && !port.node.Status.Stale(s.now) }) {
		return blocked(seePorts, "pod %s needs %s, but no port of pool %s can be used", s.pod.Name, name, pool)
	}
	offersAll := func(node v1alpha1.RDMANode) bool {
		return !node.Status.Stale(s.now) && v1alpha1.OffersAll(node.Status.Ports, pool)
	}
	if (name == v1alpha1.PoolAllResource(pool) || s.claim != nil && s.claim.whole) && !slices.ContainsFunc(s.nodes, offersAll) {
		return blocked(seePorts+"; to run on fewer rails, set the pool's minPorts",
			"pod %s needs %s, but every node of pool %s lacks a healthy rail", s.pod.Name, name, pool)
	}
	return nil
}

// selectors quotes one node on why pool has no port there.
func (s *podState) selectors(pool string) []obstacle {
	mentionsPool := regexp.MustCompile(`\bpool ` + regexp.QuoteMeta(pool) + `\b`)
	for _, node := range s.nodes {
		matched := meta.FindStatusCondition(node.Status.Conditions, v1alpha1.ConditionSelectorsMatch)
		if matched != nil && mentionsPool.MatchString(matched.Message) {
			return blocked("correct the pool's selector in the chart's values", "node %s says: %s", node.Name, matched.Message)
		}
	}
	return nil
}

func (s *podState) ending() []obstacle {
	status := s.pod.Status
	if status.Phase != corev1.PodSucceeded && status.Phase != corev1.PodFailed {
		return nil
	}
	return blocked("read its logs, and create it again", "pod %s has ended, and holds no ports: %s",
		s.pod.Name, cmp.Or(status.Message, status.Reason, string(status.Phase)))
}

// held returns the ports that the pod was granted. One that its node no longer lists is unhealthy.
func (s *podState) held() []nodePort {
	var held []nodePort
	for _, grant := range s.grants {
		node := &s.nodes[0]
		for _, ref := range grant.Ports {
			port := v1alpha1.Port{Device: ref.Device, Port: ref.Port, Reason: "the node no longer has it"}
			if i := slices.IndexFunc(node.Status.Ports, func(p v1alpha1.Port) bool { return p.Is(ref) }); i >= 0 {
				port = node.Status.Ports[i]
			}
			if !slices.ContainsFunc(held, func(p nodePort) bool { return p.Is(ref) }) {
				held = append(held, nodePort{port, node})
			}
		}
	}
	return held
}

func (s *podState) describePorts() string {
	var names []string
	for _, port := range s.held() {
		names = append(names, port.Name())
	}
	if len(names) == 0 {
		return "another plugin's device"
	}
	return fmt.Sprintf("%s (%s)", display.Plural(len(names), "port"), strings.Join(names, ", "))
}

const checkPlugin = "check that the pod of kubedapl-device-plugin on that node is running, and read its log"

func (s *podState) heartbeat() []obstacle {
	for _, node := range s.nodes {
		if node.Status.Stale(s.now) {
			return blocked(checkPlugin, "node %s is stale: %s, so nothing is known of the ports of pod %s",
				node.Name, node.Status.WhyStale(s.now), s.pod.Name)
		}
	}
	return nil
}

func (s *podState) granting() []obstacle {
	if name, _ := s.resource(); name == "" || !s.nodesKnown || len(s.held()) > 0 {
		return nil
	}
	if found := s.preparing(); len(found) > 0 {
		return found
	}
	return blocked(checkPlugin, "node %s has not reported giving pod %s a port", s.pod.Spec.NodeName, s.pod.Name)
}

func (s *podState) ports() []obstacle {
	var found []obstacle
	var held []v1alpha1.Port
	for _, port := range s.held() {
		held = append(held, port.Port)
		if trouble := cmp.Or(port.trouble(), port.fault(s.now)); trouble != "" {
			found = append(found, blocked("repair the port, or create the pod again to get another",
				"pod %s holds %s on node %s: %s", s.pod.Name, port.Name(), port.node.Name, trouble)...)
		}
	}
	for _, node := range s.nodes {
		for _, problem := range podcheck.Check(s.pod, held, &node.Status) {
			found = append(found, obstacle{problem.What, problem.Remedy})
		}
	}
	return found
}

func (s *podState) datConf() []obstacle {
	if !s.fileMissing {
		return nil
	}
	return blocked("see the pod's events, and check that kubedapl-operator is running", "the dat.conf of pod %s has not been written", s.pod.Name)
}

func (s *podState) starting() []obstacle {
	var found []obstacle
	for _, container := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Reason != "PodInitializing" {
			found = append(found, blocked("see kubectl describe pod, and the container's log",
				"container %s of pod %s is not running: %s", container.Name, s.pod.Name, cmp.Or(waiting.Message, waiting.Reason))...)
		}
	}
	if len(found) == 0 && s.pod.Status.Phase != corev1.PodRunning {
		return blocked("wait, or see kubectl describe pod", "pod %s has not started yet", s.pod.Name)
	}
	return found
}
