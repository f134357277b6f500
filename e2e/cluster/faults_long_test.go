//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// tamper runs a script in a guest, and another when the test ends.
func tamper(t *testing.T, g *lab.Guest, script, repair string) {
	t.Helper()
	if _, err := g.Exec(t.Context(), "sh", "-ec", script); err != nil {
		t.Fatal(err)
	}
	undo(t, func(ctx context.Context) error {
		_, err := g.Exec(ctx, "sh", "-ec", repair)
		return err
	})
}

// The test expects nothing, so the port is slow only beside the others.
func TestLocatesAThrottledPort(t *testing.T) {
	clearVerdicts(t)
	target := cluster.Guests[0]
	tamper(t, target, "tc qdisc add dev eth1 root tbf rate 600kbit burst 4k limit 1m", "tc qdisc del dev eth1 root")
	r := newNamespace(t, privileged).runDaplTest(t, "{pool: roce, tests: [{name: write, args: -T P -i 16 -p 2 RW 16384, timeout: 60s}]}")
	r.wantFinding(t, v1alpha1.PhaseFailed, v1alpha1.FindingPortSlow, "Port node1 rxe0:1 is slow")
	r.wantVerdicts(t, target, v1alpha1.PhaseFailed)
}

func TestLocatesACutPair(t *testing.T) {
	script, repair := dropping("ip saddr " + cluster.Guests[2].Addr(lab.IWARP))
	tamper(t, cluster.Guests[0], script, repair)
	r := newNamespace(t, privileged).runDaplTest(t, "{pool: iwarp, "+oneShortTest+"}")
	r.wantFinding(t, v1alpha1.PhaseFailed, v1alpha1.FindingPathFault, "The path between node1 siw0:1 and node3 siw0:1 fails")
}

func TestLocatesARunnerThatCannotBeScheduled(t *testing.T) {
	clearVerdicts(t)
	target, ns := cluster.Guests[1], newNamespace(t, privileged)
	// A node has room for one such request. The pod holds it without ever starting.
	const resources = "resources: {requests: {memory: 1100Mi}}"
	ns.apply(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: hog}, spec: {nodeName: %s, terminationGracePeriodSeconds: 0, "+
		"containers: [{name: hog, image: absent, imagePullPolicy: Never, %s}]}}", target.Name, resources))
	eventually(t, "the node to admit the pod", func(ctx context.Context) error {
		hog, err := get[corev1.Pod](ctx, ns.flag(), "pod", "hog")
		if err == nil && len(hog.Status.ContainerStatuses) == 0 {
			err = fmt.Errorf("it is %s: %s", hog.Status.Phase, hog.Status.Message)
		}
		return err
	})
	r := ns.runDaplTest(t, "{pool: roce, runner: {"+resources+"}, "+oneShortTest+"}")
	r.wantFinding(t, v1alpha1.PhaseIncomplete, v1alpha1.FindingSetup, "No runner was available on node2")
	if s := r.Status; s.Passed != 2 || s.Failed != 0 || len(s.NotTested) != 1 || s.NotTested[0].Reason != v1alpha1.NotTestedUnschedulable {
		t.Fatalf("got %+v with notTested %+v, want the other pair passed and one node Unschedulable", s.Counts, s.NotTested)
	}
	wantText(t, r.Status.NotTested[0].Message, "Insufficient memory")
	r.wantVerdicts(t, target, v1alpha1.PhaseIncomplete)
}

func TestLocatesNothingInAHealthyLab(t *testing.T) {
	for i := range 5 {
		pool := rails[i%len(rails)].Name
		t.Run(fmt.Sprint(i+1, " ", pool), func(t *testing.T) {
			r := newNamespace(t, privileged).runDaplTest(t, "{pool: "+pool+"}")
			r.wantPassed(t)
			if len(r.Status.Findings) > 0 {
				t.Errorf("got findings %+v", r.Status.Findings)
			}
		})
	}
}

func TestLocatesALinkThatIsDown(t *testing.T) {
	clearVerdicts(t)
	target := cluster.Guests[1]
	undo(t, func(ctx context.Context) error {
		// Traffic on a link that is down leaves rxe's management queue pair in error for good.
		if _, err := target.Exec(ctx, "sh", "-ec", "rdma link delete rxe0\n"+addRoCE); err != nil {
			return err
		}
		return awaitPort(ctx, target, lab.RoCE, true)
	})
	if err := target.SetLink(t.Context(), lab.RoCE, false); err != nil {
		t.Fatal(err)
	}
	if err := awaitPort(t.Context(), target, lab.RoCE, false); err != nil {
		t.Fatal(err)
	}
	r := newNamespace(t, privileged).runDaplTest(t, "{pool: roce, "+oneShortTest+"}")
	finding := r.wantFinding(t, v1alpha1.PhaseFailed, v1alpha1.FindingPortFault, "Port node2 rxe0:1 is down")
	wantText(t, finding.Evidence, "Its link was DOWN")
	r.wantVerdicts(t, target, v1alpha1.PhaseFailed)

	// A pass in another pool changes nothing of that.
	newNamespace(t, restricted).runDaplTest(t, "{pool: soft, "+oneShortTest+"}").wantPassed(t)
	r.wantVerdicts(t, target, v1alpha1.PhaseFailed)
}
