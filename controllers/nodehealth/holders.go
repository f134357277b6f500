package nodehealth

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/internal/portverdict"
)

// holderEvents tells each pod that holds a faulty port which one that is, once for each fault.
type holderEvents struct {
	events events.EventRecorder

	mu sync.Mutex
	// told has an entry for each node that this leader has seen.
	told map[string]map[holding]bool
}

type holding struct {
	grant v1alpha1.GrantKey
	slot  string
}

func (h *holderEvents) tell(node *corev1.Node, grants []v1alpha1.Grant, verdicts []portverdict.Verdict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before, seen := h.told[node.Name]
	toldByLastLeader := !seen && conditionOf(node).Status == corev1.ConditionFalse
	now := map[holding]bool{}
	for _, verdict := range verdicts {
		for _, grant := range grants {
			if !verdict.Faulty() || !grant.WorkloadHolds(verdict.Port) {
				continue
			}
			held := holding{grant.Key(), verdict.Port.Slot}
			if now[held] = true; before[held] || toldByLastLeader {
				continue
			}
			pod := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: grant.Namespace, Name: grant.Pod, UID: grant.PodUID}
			port := &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, FieldPath: verdict.Port.Name()}
			h.events.Eventf(pod, port, corev1.EventTypeWarning, "RDMAPortFaulty", "Judge", "Container %s holds %s of node %s: %s",
				grant.Container, verdict.Port.Name(), node.Name, bounded.Text(verdict.Message, 512))
		}
	}
	h.told[node.Name] = now
}

func (h *holderEvents) forget(node string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.told, node)
}
