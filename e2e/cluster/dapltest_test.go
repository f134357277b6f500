//go:build lab

package cluster

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// directedPairs is the number of ways to pick a client and a server from three nodes.
const directedPairs = 6

func daplTestManifest(spec string) string {
	return "apiVersion: kubedapl.io/v1alpha1\nkind: DaplTest\nmetadata: {name: test}\nspec: " + spec
}

// A record is a finished DaplTest with the planned results from its reports.
type record struct {
	v1alpha1.DaplTest
	results []v1alpha1.Result
}

func (ns namespace) runDaplTest(t *testing.T, spec string) record {
	t.Helper()
	ns.apply(t, daplTestManifest(spec))
	return ns.awaitDaplTest(t, "test")
}

// daplRun runs a test as a user would, and checks the command's exit status.
func (ns namespace) daplRun(t *testing.T, status int, args ...string) record {
	t.Helper()
	command := cluster.Command(t.Context(), "bin/kubectl-dapl", append([]string{"run", "test", ns.flag(), "--timeout=" + waitTimeout.String()}, args...)...)
	if out, err := command.CombinedOutput(); command.ProcessState.ExitCode() != status {
		t.Errorf("kubectl dapl run ended with %v, want status %d:\n%s", err, status, out)
	}
	return ns.awaitDaplTest(t, "test")
}

func (ns namespace) awaitDaplTest(t *testing.T, name string) (r record) {
	t.Helper()
	eventually(t, "DaplTest "+name+" to end", func(ctx context.Context) (err error) {
		if r.DaplTest, err = get[v1alpha1.DaplTest](ctx, ns.flag(), "dapltest", name); err == nil && !r.Status.Phase.Finished() {
			err = fmt.Errorf("it is %s: %s", r.Status.Phase, r.Status.Summary)
		}
		return err
	})
	reports, err := get[v1alpha1.DaplTestReportList](t.Context(), ns.flag(), "dapltestreports", "--selector="+v1alpha1.LabelTest+"="+name)
	if err != nil {
		t.Fatal(err)
	}
	for _, report := range reports.Items {
		r.results = append(r.results, slices.DeleteFunc(report.Results, func(r v1alpha1.Result) bool { return r.Retest > 0 })...)
	}
	t.Logf("%s: %s", r.Status.Phase, r.Status.Summary)
	if len(r.results) != int(r.Status.Planned) {
		t.Errorf("the reports hold %d results of %d planned", len(r.results), r.Status.Planned)
	}
	return r
}

// wantPassed checks that every test moved bytes between every two nodes, both ways.
func (r record) wantPassed(t *testing.T) {
	t.Helper()
	if r.Status.Phase != v1alpha1.PhasePassed || r.Status.Bandwidth == "" {
		t.Errorf("got phase %s and bandwidth %q, want Passed and a figure", r.Status.Phase, r.Status.Bandwidth)
	}
	runs := map[[3]string]bool{}
	for _, result := range r.results {
		runs[[3]string{result.Test, result.Client.Node, result.Server.Node}] = true
		// Each of the lab's pools is named for its transport.
		if result.Outcome != v1alpha1.OutcomePassed || result.BitsPerSecond <= 0 ||
			string(result.Transport) != r.Status.Pool || result.Client.Node == result.Server.Node {
			t.Errorf("got %+v, want a pass between two nodes over %s", result, r.Status.Pool)
		}
	}
	if want := directedPairs * len(r.Status.Tests); len(runs) != want || want == 0 {
		t.Errorf("got %d distinct runs, want %d for each of %d tests", len(runs), directedPairs, len(r.Status.Tests))
	}
}
