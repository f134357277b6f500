package quarantine

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestOnlyNodesOfTheClusterUseUpTheLimit(t *testing.T) {
	for present, want := range map[string]int{"n0": 0, "another": 1} {
		api := fake.NewClientBuilder().WithScheme(testenv.Scheme()).WithObjects(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: present}})
		nodes := nodesOf("QQ M. .. ..")
		nodes[0].Annotations = map[string]string{"kubedapl.io/kept-for": "quarantine"}
		for i := range nodes {
			api.WithObjects(&nodes[i])
		}
		cluster := api.Build()
		changes, err := (&Updater{Client: cluster, Live: cluster, Percent: 25}).Follow(t.Context(), false, now)
		if err != nil || len(changes) != want {
			t.Errorf("with Node %s, got %d changes and %v", present, len(changes), err)
		}
	}
}
