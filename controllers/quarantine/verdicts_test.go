package quarantine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// nodesOf has a word for each node and a letter for each port: . is healthy, M has a fault of the monitor's,
// D is down, and Q is in a person's quarantine.
func nodesOf(picture string) []v1alpha1.RDMANode {
	var nodes []v1alpha1.RDMANode
	for i, word := range strings.Fields(picture) {
		node := v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}, Status: v1alpha1.RDMANodeStatus{HeartbeatTime: &metav1.Time{Time: now}}}
		for rail, letter := range word {
			port := v1alpha1.Port{Slot: fmt.Sprint(rail), Transport: "ib", Pool: "ib", Rail: int32(rail), Healthy: letter != 'D'}
			node.Status.Ports = append(node.Status.Ports, port)
			switch letter {
			case 'M':
				node.Status.Monitor = append(node.Status.Monitor, v1alpha1.MonitoredPort{Slot: port.Slot, Fault: &v1alpha1.Fault{}})
			case 'Q':
				node.Spec.Quarantine = append(node.Spec.Quarantine, v1alpha1.QuarantinedPort{Slot: port.Slot})
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// outcome has q for a port in quarantine, and t for any other of a tainted node.
func outcome(nodes []v1alpha1.RDMANode) string {
	var words []string
	for _, node := range nodes {
		var word strings.Builder
		for _, port := range node.Status.Ports {
			switch _, quarantined := node.Spec.QuarantineOf(port); {
			case quarantined:
				word.WriteByte('q')
			case node.Spec.Tainted:
				word.WriteByte('t')
			default:
				word.WriteByte('.')
			}
		}
		words = append(words, word.String())
	}
	return strings.Join(words, " ")
}

func TestFollowingVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, nodes string
		percent     int
		taint       bool
		want        string
	}{
		{"a pool of three can lose one", "M . .", 10, false, "q . ."},
		{"a pool of two cannot", "M .", 10, true, ". ."},
		{"nor any with a share of 0", "M . . . .", 0, true, ". . . . ."},
		{"a person's entry takes the room", "Q M . . .", 10, false, "q . . . ."},
		{"a taint takes all of a node's ports", "M. .. .. ..", 25, true, "qt .. .. .."},
		{"so it may not fit", "M. .. .. ..", 10, true, "q. .. .. .."},
		{"ports come before nodes", "M. .M .. ..", 25, true, "q. .q .. .."},
		{"a link that is down needs no entry", "D. .. .. ..", 25, true, "tt .. .. .."},
		{"a whole rail is no node's fault", "D. D. M. .M", 100, true, ".. .. .. tq"},
	} {
		nodes := nodesOf(c.nodes)
		for range 2 {
			if followVerdicts(nodes, c.percent, c.taint, now); outcome(nodes) != c.want {
				t.Errorf("%s: got %q, want %q", c.name, outcome(nodes), c.want)
			}
		}
	}
}

func TestATaintGivesWayToAPortThatIsStillOffered(t *testing.T) {
	nodes := nodesOf(".. D. .. ..")
	followVerdicts(nodes, 25, true, now)
	for picture, want := range map[string]string{".D D. .. ..": ".. tt .. ..", ".. D. .M ..": ".. .. tq .."} {
		later := nodesOf(picture)
		later[1].Spec = nodes[1].Spec
		if followVerdicts(later, 25, true, now); outcome(later) != want {
			t.Errorf("%q: got %q, want %q", picture, outcome(later), want)
		}
	}
}

func TestATestTakesOverTheMonitorsEntry(t *testing.T) {
	nodes := nodesOf("M . .")
	followVerdicts(nodes, 10, false, now)
	Evidence{Test: "t", Pool: "ib", Faults: []v1alpha1.Finding{{Node: "n0", Slot: "0"}}}.amend(nodes, 10)
	nodes[0].Status.Monitor = nil
	if followVerdicts(nodes, 10, false, now); len(nodes[0].Spec.Quarantine) != 1 || nodes[0].Spec.Quarantine[0].Test != "t" {
		t.Errorf("got %+v", nodes[0].Spec.Quarantine)
	}
}

func TestNoSequenceOfFaultsPassesTheLimitOrLeavesAnythingBehind(t *testing.T) {
	const size, rails, percent = 12, 4, 20
	random := rand.New(rand.NewPCG(1, 2))
	nodes := nodesOf(strings.Repeat(".... ", size))
	for step := range 500 {
		picture := []byte(strings.Repeat(".... ", size))
		for range random.IntN(8) * min(step%10, 1) {
			picture[random.IntN(size)*(rails+1)+random.IntN(rails)] = "MD"[random.IntN(2)]
		}
		for i, next := range nodesOf(string(picture)) {
			nodes[i].Status = next.Status
		}
		followVerdicts(nodes, percent, true, now)
		if taken := size*rails - strings.Count(outcome(nodes), "."); taken > size*rails*percent/100 || step%10 == 0 && taken > 0 {
			t.Fatalf("step %d: %q gave %q", step, picture, outcome(nodes))
		}
	}
}
