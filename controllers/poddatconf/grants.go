package poddatconf

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// onGrants queues the pods that a change of an RDMANode may have unblocked.
var onGrants = handler.TypedFuncs[*v1alpha1.RDMANode, reconcile.Request]{
	CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*v1alpha1.RDMANode], q queue) {
		enqueue(q, e.Object.Status.Grants)
	},
	UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*v1alpha1.RDMANode], q queue) {
		enqueue(q, affectedGrants(e.ObjectOld.Status, e.ObjectNew.Status))
	},
}

func enqueue(q queue, grants []v1alpha1.Grant) {
	for _, grant := range grants {
		q.Add(reconcile.Request{NamespacedName: grant.Key().Pod})
	}
}

// affectedGrants keeps a new pod from queueing behind all the others on its node.
func affectedGrants(before, after v1alpha1.RDMANodeStatus) []v1alpha1.Grant {
	if !equality.Semantic.DeepEqual(before.Ports, after.Ports) {
		return after.Grants
	}
	held := make(map[v1alpha1.GrantKey][]v1alpha1.PortRef, len(before.Grants))
	for _, g := range before.Grants {
		held[g.Key()] = g.Ports
	}
	return slices.DeleteFunc(slices.Clone(after.Grants), func(g v1alpha1.Grant) bool {
		ports, listed := held[g.Key()]
		return listed && slices.Equal(ports, g.Ports)
	})
}
