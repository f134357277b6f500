package monitor

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/mesh"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func TestAFaultThatHasChangedIsAnnouncedAgainAndKeepsItsTime(t *testing.T) {
	with := func(why cause.Cause) *mesh.Fault {
		return &mesh.Fault{Finding: diagnose.Finding{Kind: v1alpha1.FindingFabricFault, Cause: why, Nodes: []string{"a", "b", "c"}, Ports: make([]v1alpha1.PortRef, 3)}}
	}
	stored := *newFault(with(cause.PacketLoss), metav1.NewTime(time.Now().Add(-time.Hour)))
	for why, announced := range map[cause.Cause]int{cause.PacketLoss: 0, cause.LargePacketsDropped: 1} {
		faults, opened, closed := follow([]v1alpha1.Fault{stored}, map[mesh.Place]*mesh.Fault{mesh.PlaceOf(stored.Finding): with(why)}, metav1.Now())
		if len(faults) != 1 || faults[0].Cause != why || faults[0].Since != stored.Since || len(opened) != announced || len(closed) > 0 {
			t.Errorf("with %s, got %+v, of which %d opened, and %d closed", why, faults, len(opened), len(closed))
		}
	}
}
