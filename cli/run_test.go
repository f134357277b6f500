package cli

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func (in *invocation) ends(status int) error {
	if got := <-in.status; got != status {
		return fmt.Errorf("status %d: %s", got, &in.errOut)
	}
	return nil
}

func (in *invocation) awaitProgress(text string) {
	in.t.Helper()
	testenv.Eventually(in.t, func() error {
		if !strings.Contains(in.errOut.String(), text) {
			return fmt.Errorf("no %q in %q", text, &in.errOut)
		}
		return nil
	})
}

func (w *fixture) created(t *testing.T, in *invocation, name string) *v1alpha1.DaplTest {
	t.Helper()
	in.awaitProgress("Created DaplTest " + name)
	test := &v1alpha1.DaplTest{}
	must(t, w.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, test))
	return test
}

// record stores more reports than fit in a page, in which every run with the dead node fails.
func (w *fixture) record(t *testing.T, test *v1alpha1.DaplTest, dead string) (planned int32) {
	t.Helper()
	for round := range int32(reportsPerPage + 1) {
		pair := []string{"ab", "ac", "bc"}[round%3]
		result := v1alpha1.Result{
			Client: v1alpha1.PortRef{Node: pair[:1], Device: "mlx5_0", Port: 1}, Server: v1alpha1.PortRef{Node: pair[1:], Device: "mlx5_0", Port: 1},
			Test: "read", Outcome: v1alpha1.OutcomePassed,
		}
		if strings.Contains(pair, dead) {
			result.Outcome = v1alpha1.OutcomeFailed
		}
		must(t, w.Create(t.Context(), &v1alpha1.DaplTestReport{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: test.Namespace, Name: fmt.Sprint(test.Name, "-", round), Labels: map[string]string{v1alpha1.LabelTestUID: string(test.UID)},
			},
			Round: round + 1, Results: []v1alpha1.Result{result},
		}))
	}
	return reportsPerPage + 1
}

func (w *fixture) testRunAndReport(t *testing.T) {
	w.dapl(t, "report").want(exitError, "error: namespace default has no DaplTest")

	run := w.dapl(t, "run", "faulty", "--pool", "roce", "--peers", "all", "-l", "rack in (1, 2)", "--suite", "latency",
		"--peer-selector", "", "--rails", "Cross", "--topology-key", "leaf", "--duration", "90m")
	test := w.created(t, run, "faulty")
	if spec := test.Spec; spec.Pool != "roce" || spec.Peers.StrVal != "all" || spec.Suite != "latency" || metav1.FormatLabelSelector(spec.NodeSelector) != "rack in (1,2)" {
		t.Errorf("the spec is %+v", spec)
	}
	if spec := test.Spec; spec.PeerSelector == nil || spec.Rails != "Cross" || spec.TopologyKey != "leaf" || spec.Duration.Minutes() != 90 {
		t.Errorf("the spec is %+v", spec)
	}
	w.dapl(t, "report").want(exitTrouble, "QUEUED: The operator has not taken the test up")
	test.Status = v1alpha1.DaplTestStatus{
		Phase: v1alpha1.PhaseRunning, Summary: "Running round 2 of 3.", Planned: w.record(t, test, "c"), Counts: v1alpha1.Counts{Passed: 1, Failed: 2},
		StartTime: new(metav1.Now()), Failures: []v1alpha1.Result{{
			Client: v1alpha1.PortRef{Node: "a"}, Server: v1alpha1.PortRef{Node: "c"}, Test: "read", Outcome: v1alpha1.OutcomeFailed, Cause: "Timeout",
		}},
		NotTested: []v1alpha1.NotTested{{Node: "d", Reason: v1alpha1.NotTestedCordoned, Message: "uncordon it"}},
	}
	must(t, w.Status().Update(t.Context(), test))
	run.awaitProgress("Running round 2 of 3. Done 3 of 51: 2 failed, 0 slow. About ")
	run.awaitProgress("Failed: read from a to c: Timeout")
	run.awaitProgress("Node d is not being tested (Cordoned)")
	w.dapl(t, "report", "faulty").want(exitTrouble, "RUNNING: Running round 2 of 3. NOT TESTED")

	// No diagnosis would give these words, so they can only have been read.
	test.Status.Phase, test.Status.Summary = v1alpha1.PhaseFailed, "As the operator put it."
	test.Status.Findings = []v1alpha1.Finding{{Kind: v1alpha1.FindingPortFault, Summary: "The first finding"}}
	must(t, w.Create(t.Context(), &v1alpha1.DaplTestReport{
		ObjectMeta: metav1.ObjectMeta{Namespace: test.Namespace, Name: "verdict", Labels: map[string]string{v1alpha1.LabelTestUID: string(test.UID)}},
		Findings:   []v1alpha1.Finding{{Kind: v1alpha1.FindingPortSlow, Summary: "A further finding"}},
		Slow:       []v1alpha1.SlowResult{{Report: "faulty-0", Cause: "BelowPeers", Message: "found slow"}, {Report: "deleted"}},
	}))
	must(t, w.Status().Update(t.Context(), test))
	run.want(exitTrouble, "FAILED: As the operator put it.", "The first finding", "A further finding")
	saved := w.dapl(t, "report", "faulty", "-o", "json").want(exitTrouble, `{ "phase": "Failed"`, `"outcome": "Slow", "cause": "BelowPeers", "message": "found slow"`)
	start(t, saved, "report", "-f", "-").want(exitTrouble, "FAILED: Port c mlx5_0:1 fails with every partner", "51 planned, 17 passed, 0 slow, 34 failed")
	w.dapl(t, "report", "faulty", "-o", "html").want(exitTrouble, "<!DOCTYPE html>", "<svg")

	run = w.dapl(t, "run", "well", "-o", "junit")
	test = w.created(t, run, "well")
	test.Status = v1alpha1.DaplTestStatus{Phase: v1alpha1.PhasePassed, Planned: w.record(t, test, "none")}
	must(t, w.Status().Update(t.Context(), test))
	run.want(exitWell, "<?xml", `tests="52" failures="0"`)
	test.Status.Summary = "51 of 51 runs passed on 3 nodes; 1 port released."
	must(t, w.Status().Update(t.Context(), test))
	w.dapl(t, "report", "well").want(exitWell, "PASSED: "+test.Status.Summary)
}

func (w *fixture) testRunWithoutAVerdict(t *testing.T) {
	w.dapl(t, "run", "--peers", "many").want(exitError, "error: create the test", "must be a number from 1")
	w.dapl(t, "run", "--selector", "a in (").want(exitError, "error: --selector")
	w.dapl(t, "run", "--timeout", "1ms").want(exitError, "Created DaplTest run-", "which carries on")
	w.dapl(t, "report", "absent").want(exitError, "error: read a test in namespace default", "not found")

	w.dapl(t, "run", "--node", "").want(exitError, "error: create the test", "spec.nodeNames[0]")
	w.dapl(t, "run", "--node", "a", "-l", "rack=1").want(exitError, "error: ", "[node selector]")

	run := w.dapl(t, "run", "doomed", "--node", "b", "--node", "a", "--node", "b")
	test := w.created(t, run, "doomed")
	if got := fmt.Sprint(test.Spec.NodeNames); got != "[a b]" {
		t.Errorf("nodeNames is %s", got)
	}
	must(t, w.Delete(t.Context(), test))
	run.want(exitError, "Created", "test doomed was deleted before it ended")
}
