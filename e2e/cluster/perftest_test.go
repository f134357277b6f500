//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func perftests(commands ...string) string {
	for i, command := range commands {
		commands[i] = fmt.Sprintf("{name: %s, tool: perftest, args: %s}", strings.Fields(command)[0], command)
	}
	return "tests: [" + strings.Join(commands, ", ") + "]"
}

const shortWrite = "ib_write_bw -n 50 -t 8"

func TestPerftestSiblings(t *testing.T) {
	for _, pool := range []string{"roce", "iwarp"} {
		t.Run(pool, func(t *testing.T) {
			tests := perftests(shortWrite, "ib_read_bw -n 50 -t 8", "ib_send_bw -n 50 -t 8", "ib_read_lat -n 50", "ib_send_lat -n 50")
			s := newNamespace(t, privileged).runDaplTest(t, "{pool: "+pool+", "+tests+"}").Status
			if s.Phase != v1alpha1.PhasePassed || s.Passed != 5*directedPairs || s.Bandwidth == "" || s.Latency == "" {
				t.Errorf("got %+v", s)
			}
			t.Log(s.Bandwidth, s.Latency)
		})
	}
}

func TestPerftestLocatesASilentPort(t *testing.T) {
	target := cluster.Guests[2]
	undo(t, func(ctx context.Context) error { return target.SetForwarding(ctx, lab.RoCE, true) })
	if err := target.SetForwarding(t.Context(), lab.RoCE, false); err != nil {
		t.Fatal(err)
	}
	r := newNamespace(t, privileged).runDaplTest(t, "{pool: roce, recordVerdicts: false, "+perftests(shortWrite)+"}")
	r.wantFinding(t, v1alpha1.PhaseFailed, v1alpha1.FindingPortFault, "Port node3 rxe0:1 fails with every partner")
	if log := r.Status.Failures[0].Log; !strings.Contains(log, "remote address") {
		t.Errorf("the first failure has the log %q", log)
	}
}

func TestPerftestInAnImageWithoutOurPrograms(t *testing.T) {
	image, err := cluster.LoadWorkloadImage(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	spec := "{pool: roce, runner: {image: '" + image + "'}, "
	newNamespace(t, privileged).runDaplTest(t, spec+perftests(shortWrite)+"}").wantPassed(t)

	// The lab has no GPU, which must cost only the runs that need one.
	r := newNamespace(t, privileged).runDaplTest(t, spec+perftests(shortWrite+" --use_cuda")+"}")
	if f := r.wantFinding(t, v1alpha1.PhaseFailed, v1alpha1.FindingSetup, "GPU memory could not be used"); f.Cause != cause.GPUMemory || r.Status.Passed != directedPairs {
		t.Errorf("%d runs passed, with the finding %+v", r.Status.Passed, f)
	}
}
