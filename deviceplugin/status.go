package deviceplugin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// nodeState is what the plugin knows at one moment.
type nodeState struct {
	resources resourceSet
	holders   holders
	memlock   metav1.Condition // without a type until the runtime has been asked
	heartbeat time.Time
}

// describe writes it into status. What it does not know yet, and what the operator writes, stay as they are.
func (s nodeState) describe(status *v1alpha1.RDMANodeStatus, node string) {
	current, held := s.resources, s.holders
	for _, condition := range []metav1.Condition{namespacesCondition(current.inventory), selectorsCondition(current.inventory), s.memlock} {
		if condition.Type != "" {
			meta.SetStatusCondition(&status.Conditions, condition)
		}
	}
	if status.HeartbeatTime == nil || heartbeatDue(status.HeartbeatTime.Time, s.heartbeat) {
		status.HeartbeatTime = &metav1.Time{Time: s.heartbeat}
		if held.known() {
			status.GrantsTime = &metav1.Time{Time: held.asked}
		}
	}
	status.Ports = current.inventory.Statuses()
	status.Skipped = current.inventory.Skipped
	status.Summary = summarize(status.Ports)
	if !held.known() {
		return
	}
	published := status.Grants
	status.Grants = nil
	for _, h := range held.list {
		grant := current.grantOf(h, node)
		if len(grant.Ports) == 0 {
			grant.Ports = publishedPorts(grant, published, status.Ports, node)
		}
		status.Grants = append(status.Grants, grant)
	}
}

// publishedPorts returns those of ports that a grant was last shown with. Its device IDs no longer
// say, once a rail has been added or forgotten and the groups of neighbours are others.
func publishedPorts(grant v1alpha1.Grant, published []v1alpha1.Grant, ports []v1alpha1.Port, node string) []v1alpha1.PortRef {
	i := slices.IndexFunc(published, func(old v1alpha1.Grant) bool { return old.Key() == grant.Key() })
	var refs []v1alpha1.PortRef
	for _, port := range ports {
		if i >= 0 && published[i].Has(port) {
			refs = append(refs, port.Ref(node))
		}
	}
	return refs
}

func summarize(ports []v1alpha1.Port) string {
	healthy, total := map[string]int{}, map[string]int{}
	for _, port := range ports {
		if !port.Unused {
			total[port.Pool]++
		}
		if port.Healthy {
			healthy[port.Pool]++
		}
	}
	var pools []string
	for _, pool := range slices.Sorted(maps.Keys(total)) {
		pools = append(pools, fmt.Sprintf("%s %d/%d", pool, healthy[pool], total[pool]))
	}
	return strings.Join(pools, ", ")
}
