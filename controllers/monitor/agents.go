package monitor

import (
	"context"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubedapl/kubedapl/controllers/internal/podtoken"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// agents holds a session with the agent of each node. Only the goroutine of the rounds uses it.
type agents struct {
	client client.Client
	dialer *runnerapi.Dialer
	tokens *podtoken.Reviewer

	sessions map[string]*session
	running  sync.WaitGroup
	// replacedFor holds, by node, the slots for which its pod was last replaced. Sessions share it.
	replacedFor sync.Map
}

// addressOf is not valid for a pod whose agent is not running.
func addressOf(pod *corev1.Pod) netip.AddrPort {
	ip, err := netip.ParseAddr(pod.Status.PodIP)
	if err != nil || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil || len(pod.Spec.Containers[0].Ports) == 0 {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip, uint16(pod.Spec.Containers[0].Ports[0].ContainerPort))
}

// follow starts a session with the newest running pod of each node, and ends the others.
func (a *agents) follow(ctx context.Context, pods []corev1.Pod) {
	newest := make(map[string]*corev1.Pod, len(pods))
	for i := range pods {
		pod := &pods[i]
		if other := newest[pod.Spec.NodeName]; addressOf(pod).IsValid() && (other == nil || other.CreationTimestamp.Before(&pod.CreationTimestamp)) {
			newest[pod.Spec.NodeName] = pod
		}
	}
	for node, s := range a.sessions {
		if pod := newest[node]; pod == nil || pod.UID != s.pod.UID || addressOf(pod) != s.address {
			s.stop()
			delete(a.sessions, node)
		}
	}
	for node, pod := range newest {
		if a.sessions[node] == nil {
			ctx, stop := context.WithCancel(log.IntoContext(ctx, log.FromContext(ctx).WithValues("node", node, "pod", pod.Name)))
			s := a.newSession(pod, stop)
			a.sessions[node] = s
			a.running.Go(func() { s.run(ctx) })
		}
	}
}

func (a *agents) stop() {
	for _, s := range a.sessions {
		s.stop()
	}
	a.running.Wait()
}

// A reply is one agent's part of a round. It has no report if the agent could not be called.
type reply struct {
	node   string
	report *monitorapi.Report
}

// collect asks all agents for their reports at once, so that those cover the same time. It leaves out
// the agents that are not connected, or that take longer than timeout.
func (a *agents) collect(ctx context.Context, timeout time.Duration) map[string]*monitorapi.Report {
	replies, asked := make(chan reply, len(a.sessions)), 0
	for _, s := range a.sessions {
		if s.ask(replies) {
			asked++
		}
	}
	reports := make(map[string]*monitorapi.Report, asked)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for range asked {
		select {
		case <-ctx.Done():
			return reports
		case r := <-replies:
			reports[r.node] = r.report
		}
	}
	return reports
}

// assign sends each agent its work, if that has changed.
func (a *agents) assign(m *mesh.Mesh) {
	for node, s := range a.sessions {
		if version := m.AssignmentVersion(node); version != s.version {
			s.version = version
			s.assign(m.Assignment(node))
		}
	}
}
