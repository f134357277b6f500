package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// setupCauses holds the causes that lie in software or configuration.
var setupCauses = map[cause.Cause]struct{ trouble, advice string }{
	"Memlock": {"The locked-memory limit is too low",
		"Raise the container runtime's memlock limit, or test with smaller buffers."},
	"NoAddress": {"The runner has no address to use with the port",
		"Give the port's interface an IP address, and use network Host or runner.interfaces."},
	"DriverMismatch": {"The runner has no driver for the adapter",
		"Use a runner image whose rdma-core supports the adapter, and check that ib_uverbs is loaded."},
	"NoAdapter": {"The runner cannot open the port",
		"Run dapltest check in a pod there, which says what stands in the way."},
	"Unsupported": {"A test asks for more than the adapter or provider can do",
		"Change the test's arguments."},
	"Resources": {"The adapter has run out of queues or memory regions",
		"Test with fewer endpoints, or when fewer pods use the adapter."},
	"PortInUse": {"The port number that dapltest listens on is taken",
		"Stop the other dapltest server there."},
	"Canceled": {"Runs were canceled", "Run the test again."},
	"Internal": {"The runner met an error of its own", "Read the runner's log, and run the test again."},
	cause.RunnerUnavailable: {"No runner was available",
		"See the test's notTested list for the reason, mend that and run the test again."},
}

// setupTrouble reports a run that never put the fabric to the test. A link that is down can look
// like a missing address, so the link's state overrules the cause.
func (r run) setupTrouble() bool {
	if r.Outcome != v1alpha1.OutcomeFailed && r.Outcome != v1alpha1.OutcomeNotRun {
		return false
	}
	_, listed := setupCauses[r.Cause]
	client, server := r.down()
	return listed && !client && !server
}

// setupFindings gives one finding for each cause.
func setupFindings(s *survey) []v1alpha1.Finding {
	troubled := map[cause.Cause][]run{}
	total := make([]int, len(s.sites))
	for _, runs := range s.pairs {
		for _, r := range runs {
			if r.setupTrouble() {
				troubled[r.Cause] = append(troubled[r.Cause], r)
			}
			if r.Cause != cause.NoConnection {
				total[r.client.index]++
				total[r.server.index]++
			}
		}
	}
	var findings []v1alpha1.Finding
	for _, why := range slices.Sorted(maps.Keys(troubled)) {
		runs := troubled[why]
		sites := origins(runs, total)
		f := v1alpha1.Finding{Kind: v1alpha1.FindingSetup, Cause: why, Advice: setupCauses[why].advice}
		where := place(&f, sites)
		if len(sites) == 1 && why != cause.RunnerUnavailable && why != "Memlock" {
			f.Device, f.Port, where = sites[0].Device, sites[0].Port, sites[0].name()
		}
		f.Summary = setupCauses[why].trouble + " on " + where
		f.Evidence = sentences(fmt.Sprintf("This stopped %s, and says nothing about the hardware", plural(len(runs), "run")), quote(runs[0]))
		findings = append(findings, f)
	}
	return findings
}

// origins returns the ports at which runs were stopped. Where a run does not say, that is the end
// with the greater share of stopped runs, or both if they are level.
func origins(runs []run, total []int) []*site {
	stopped := map[*site]int{}
	for _, r := range runs {
		stopped[r.client]++
		stopped[r.server]++
	}
	found := map[*site]bool{}
	for _, r := range runs {
		lead := stopped[r.client]*total[r.server.index] - stopped[r.server]*total[r.client.index]
		if r.RaisedBy == v1alpha1.RoleClient || r.RaisedBy == "" && lead >= 0 {
			found[r.client] = true
		}
		if r.RaisedBy == v1alpha1.RoleServer || r.RaisedBy == "" && lead <= 0 {
			found[r.server] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), bySiteName)
}
