package diagnose_test

import (
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// These are files from other tools: few fields, and no retests.
func TestFindingsFromResultsAlone(t *testing.T) {
	type rates = map[string]int64
	link := func(gigabits int64) func(*v1alpha1.PortFacts) {
		return func(facts *v1alpha1.PortFacts) { facts.LinkBitsPerSecond = gigabits * 1e9 }
	}
	pcie := func(now, most, shared int64) func(*v1alpha1.PortFacts) {
		return func(facts *v1alpha1.PortFacts) {
			facts.PCIe = v1alpha1.PCIeFacts{BitsPerSecond: now * 1e9, MaxBitsPerSecond: most * 1e9, SharedBitsPerSecond: shared * 1e9}
		}
	}
	all := func(gigabits int64) rates { return rates{"a": gigabits, "b": gigabits, "c": gigabits, "d": gigabits} }
	on := func(transport v1alpha1.Transport, results []v1alpha1.Result) []v1alpha1.Result {
		return edit(results, func(r *v1alpha1.Result) { r.Transport = transport })
	}
	for name, c := range map[string]struct {
		results []v1alpha1.Result
		want    string
	}{
		"no results":               {nil, ""},
		"healthy":                  {bare("abcd"), ""},
		"dead port of three":       {bare("abc", "b*", "*b"), "PortFault b"},
		"two dead ports":           {bare("abcde", "b*", "*b", "d*", "*d"), "PortFault b; PortFault d"},
		"fails as a server":        {bare("abcd", "*c"), "PortFault c"},
		"flapping port":            {bare("abcdefgh", "ac", "cd", "fc", "cg", "ch", "bc"), "PortFault c"},
		"too few failures to tell": {bare("abcdefgh", "ac", "cd", "fc"), "Inconclusive a c d f"},
		"one path":                 {bare("abc", "ab", "ba"), "PathFault a b"},
		"a port and a path":        {bare("abcde", "e*", "*e", "ab", "ba"), "PortFault e; PathFault a b"},
		"one failed run":           {bare("abcd", "ab"), "Inconclusive a b"},
		"two nodes":                {bare("ab", "**"), "Inconclusive a b"},
		"everything fails":         {bare("abcd", "**"), "FabricFault"},
		"cut in two":               {bare("abcde", "ad", "ae", "bd", "be", "cd", "ce", "da", "db", "dc", "ea", "eb", "ec"), "Partition d e"},

		"memlock on one node":   {because(cause.Memlock, bare("abc", "b*", "*b")), "Setup Memlock b"},
		"memlock everywhere":    {because("MEMLOCK", bare("abc", "**")), "Setup Memlock a b c"},
		"no descriptors":        {because(cause.Resources, bare("abcd", "b*", "*b")), "Setup Resources b"},
		"TCP blocked on a node": {because(cause.PodNetwork, bare("abcd", "b*", "*b")), "Setup PodNetwork b"},
		"an unknown cause":      {because("Quota", bare("abcd", "b*", "*b")), "Inconclusive Quota b"},
		"a failure to open": {
			edit(because(cause.Timeout, bare("abcd", "b*", "*b")), func(r *v1alpha1.Result) { r.Stage = cause.StageOpen }), "Setup Timeout b",
		},
		"a link down that looks like no address": {
			withFacts(because(cause.NoAddress, bare("ab", "**")), "b", func(f *v1alpha1.PortFacts) { f.State = "DOWN" }), "PortFault LinkDown b",
		},
		"no address that looks like a link down": {
			withFacts(on(v1alpha1.TransportIWARP, because(cause.LinkDown, bare("abc", "b*", "*b"))), "b", func(f *v1alpha1.PortFacts) { f.State = "INIT" }),
			"Setup NoAddress b",
		},
		"no subnet manager": {
			withFacts(because(cause.LinkDown, bare("abcd", "**")), "abcd", func(f *v1alpha1.PortFacts) { f.State = "INIT" }), "FabricFault LinkDown",
		},

		"a fifth below the rest":        {rated("bandwidth", "abcd", rates{"c": 72}), "PortSlow BelowLineRate c"},
		"a fifth below, in a short run": {rated("t", "abcd", rates{"c": 72}), ""},
		"half, in a short run":          {rated("t", "abcd", rates{"c": 45}), "PortSlow BelowPeers c"},
		"half, bound by distance":       {rated("latency", "abcd", rates{"c": 45}), ""},
		"half, bound by the processor":  {rated("t", "abcd", rates{"a": 20, "b": 20, "c": 8, "d": 20}), ""},
		"half of them slow":             {rated("bandwidth", "abcd", rates{"a": 20, "c": 45}), "PortSlow BelowLineRate a; PortSlow BelowLineRate c"},
		"all far below the link":        {rated("bandwidth", "abcd", all(4)), "FabricFault BelowLineRate"},
		"two nodes far below the link":  {rated("bandwidth", "ab", all(4)), "Inconclusive BelowLineRate a b"},
		"all slow, and one slower":      {rated("bandwidth", "abcd", rates{"a": 40, "b": 40, "c": 4, "d": 40}), "FabricFault BelowLineRate; PortSlow BelowLineRate c"},
		"all slow, as expected": {
			edit(rated("bandwidth", "abcd", all(50)), func(r *v1alpha1.Result) { r.ExpectedBitsPerSecond = 45e9 }), "",
		},
		"QDR's coding":           {on(v1alpha1.TransportIB, withFacts(rated("bandwidth", "abcd", all(27)), "abcd", link(40))), ""},
		"bonds above their rate": {rated("bandwidth", "abcde", rates{"a": 190, "b": 190, "c": 190}), ""},
		"two kinds of adapter":   {withFacts(rated("bandwidth", "abcde", rates{"a": 23, "b": 23}), "ab", link(25)), ""},
		"a degraded link":        {withFacts(rated("bandwidth", "abcde", rates{"a": 23}), "a", link(25)), "PortSlow LinkRate a"},
		"one adapter of an older model": {
			withFacts(rated("bandwidth", "abcde", rates{"a": 23}), "a", func(f *v1alpha1.PortFacts) { f.LinkBitsPerSecond, f.Model = 25e9, "old" }), "",
		},
		"slots that allow half":  {withFacts(rated("bandwidth", "abcd", all(47)), "abcd", pcie(50, 50, 0)), ""},
		"two ports in each slot": {withFacts(rated("bandwidth", "abcd", all(47)), "abcd", pcie(100, 100, 50)), ""},
		"slots that are not shared after all": {
			withFacts(rated("bandwidth", "abcd", rates{"c": 47}), "abcd", pcie(100, 100, 50)), "PortSlow BelowPeers c",
		},
		"slots that allow too few":  {withFacts(rated("bandwidth", "abcd", all(5)), "abcd", pcie(6, 6, 0)), "FabricFault BelowLineRate"},
		"a narrow PCIe link":        {withFacts(rated("bandwidth", "abcd", rates{"b": 47}), "b", pcie(50, 100, 0)), "PortSlow PCIe b"},
		"narrow, but wide enough":   {withFacts(rated("bandwidth", "abcd", nil), "b", pcie(200, 400, 0)), ""},
		"a virtual machine's slots": {withFacts(rated("bandwidth", "abcd", rates{"c": 40}), "abcd", pcie(2, 8, 0)), "PortSlow BelowLineRate c"},
		"software by name": {
			edit(rated("bandwidth", "abcd", rates{"a": 2, "b": 2, "c": 1, "d": 2}), func(r *v1alpha1.Result) { r.Client.Device, r.Server.Device = "rxe0", "rxe0" }), "",
		},
		"soft at half the rate": {on(v1alpha1.TransportSoft, rated("bandwidth", "abcd", rates{"c": 45})), ""},
		"a busy port":           {withFacts(rated("bandwidth", "abcd", rates{"c": 5}), "c", func(f *v1alpha1.PortFacts) { f.Busy = true }), ""},
		"a throttled runner": {
			withFacts(rated("bandwidth", "abcd", rates{"c": 5}), "c", func(f *v1alpha1.PortFacts) { f.Throttled = true }), "Setup Throttled c",
		},
		"throttled, yet at line rate": {withFacts(rated("bandwidth", "abcd", nil), "c", func(f *v1alpha1.PortFacts) { f.Throttled = true }), ""},
		"below an expectation": {
			edit(bare("abc", "c*", "*c"), func(r *v1alpha1.Result) {
				if r.Outcome == v1alpha1.OutcomeFailed {
					r.Outcome = v1alpha1.OutcomeSlow
				}
			}), "PortSlow BelowExpectation c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := diagnose.Diagnose(c.results)
			wantFindings(t, d, c.want)
			for _, f := range d.Findings {
				if ownFacts := slices.Contains([]cause.Cause{"LinkDown", "LinkRate", "PCIe"}, f.Cause); f.Confirmed != ownFacts {
					t.Errorf("only a port's own facts confirm a finding without retests, but got %+v", f)
				}
			}
		})
	}
}
