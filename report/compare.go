package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/display"
)

const (
	// A port's best figures are steady to a few percent, and its latency less so than its bandwidth.
	bandwidthMargin = 0.05
	latencyMargin   = 0.2
	// A software port's figures follow the load on its processors.
	softwareMargin = 1

	comparedRows = 50
)

// portBest is the best that a port did in one test's planned runs. A bad partner does not lower it.
type portBest struct {
	name string
	// works says, for each test that the port ran, whether any of those runs completed.
	works              map[string]bool
	asClient, asServer int64
	latency            int64
	software           bool
	// disturbed is set if other traffic, or a CPU limit, spoiled a run that should fill the link.
	disturbed bool
	// missing is set if the port had no runs, and its node was found to lack one.
	missing bool
}

// bandwidth is that of the port's slower direction.
func (s portBest) bandwidth() int64 {
	return min(cmp.Or(s.asClient, s.asServer), cmp.Or(s.asServer, s.asClient))
}

// failing lists the tests of which every run failed.
func (s portBest) failing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.works)), func(test string) bool { return s.works[test] })
}

// A trend is how a port has changed. The worst is the least.
type trend int

const (
	worse trend = iota
	better
	untested // or not measured, in one of the two
	same
)

// A subject is what is compared: a port, from one kind of memory.
type subject struct {
	v1alpha1.PortRef
	memory v1alpha1.Memory
}

// portBests keys each port by its slot if every result has one, since a device's name can change at a reboot.
// It leaves out the ports that were only partners, as they may have met nothing but a faulty port.
func (r *Report) portBests(bySlot bool) map[subject]portBest {
	ports := map[subject]portBest{}
	add := func(result *v1alpha1.Result, port v1alpha1.PortRef) {
		key := subject{v1alpha1.PortRef{Node: port.Node, Device: port.Device, Port: port.Port}, result.Memory}
		if bySlot {
			key.PortRef = v1alpha1.PortRef{Node: port.Node, Slot: port.Slot}
		}
		ports[key] = ports[key].with(result, port)
	}
	for i := range r.Results {
		result := &r.Results[i]
		if result.Retest > 0 || result.Outcome == v1alpha1.OutcomeNotRun && !diagnose.SkippedAsBusy(result) {
			continue
		}
		if !result.ClientPort.Partner {
			add(result, result.Client)
		}
		if !result.ServerPort.Partner {
			add(result, result.Server)
		}
	}
	return ports
}

// with adds a result in which port was one end.
func (s portBest) with(result *v1alpha1.Result, port v1alpha1.PortRef) portBest {
	client, server, traffic := &result.ClientPort, &result.ServerPort, diagnose.TrafficOf(result)
	s.name = portName(port) + either(result.Memory == v1alpha1.MemoryGPU, " from GPU memory", "")
	s.software = s.software || client.Software || server.Software
	if s.works == nil {
		s.works = map[string]bool{}
	}
	if result.Outcome != v1alpha1.OutcomeNotRun {
		s.works[result.Test] = s.works[result.Test] || result.Outcome != v1alpha1.OutcomeFailed
	}
	switch latency := result.LatencyNanoseconds.P50; {
	case result.Outcome == v1alpha1.OutcomeNotRun || client.Busy || server.Busy || client.Throttled || server.Throttled:
		s.disturbed = s.disturbed || traffic == v1alpha1.TrafficLineRate
	case traffic == v1alpha1.TrafficLineRate && port == result.Client:
		s.asClient = max(s.asClient, result.BitsPerSecond)
	case traffic == v1alpha1.TrafficLineRate:
		s.asServer = max(s.asServer, result.BitsPerSecond)
	case traffic == v1alpha1.TrafficSmall && latency > 0:
		s.latency = min(cmp.Or(s.latency, latency), latency)
	}
	return s
}

// unmeasured reports whether other traffic, or a CPU limit, left the port with no figure for its bandwidth.
func (s portBest) unmeasured() bool { return s.disturbed && s.bandwidth() == 0 }

func (r *Report) hasSlots() bool {
	return !slices.ContainsFunc(r.Results, func(r v1alpha1.Result) bool { return r.Client.Slot == "" || r.Server.Slot == "" })
}

// exceeds reports whether both figures were measured, and a is above b by more than the margin.
func exceeds(a, b int64, margin float64) bool { return b > 0 && float64(a) > float64(b)*(1+margin) }

func trendOf(before, after portBest) trend {
	bandwidth, latency := bandwidthMargin, latencyMargin
	if before.software || after.software {
		bandwidth, latency = softwareMargin, softwareMargin
	}
	declined := func(from, to portBest) bool {
		return to.missing || slices.ContainsFunc(to.failing(), func(test string) bool { return from.works[test] }) ||
			exceeds(from.bandwidth(), to.bandwidth(), bandwidth) || exceeds(to.latency, from.latency, latency)
	}
	switch {
	case declined(before, after):
		return worse
	case declined(after, before):
		return better
	case len(before.works) == 0 || len(after.works) == 0 || before.unmeasured() || after.unmeasured():
		return untested
	}
	return same
}

func (s portBest) String() string {
	failing := s.failing()
	switch {
	case s.missing:
		return "missing"
	case len(s.works) == 0:
		return "not tested"
	case len(failing) == len(s.works):
		return "every run failed"
	case len(failing) > 0:
		return "fails " + display.Line(strings.Join(failing, ", "))
	}
	var figures []string
	if s.bandwidth() > 0 {
		figures = append(figures, display.Rate(s.bandwidth()))
	} else if s.disturbed {
		figures = append(figures, "bandwidth not measured")
	}
	if s.latency > 0 {
		figures = append(figures, display.Latency(s.latency))
	}
	return cmp.Or(strings.Join(figures, ", "), "works")
}

// addMissing adds to own the ports that only another test has, on nodes that r found to lack some.
func (r *Report) addMissing(own, other map[subject]portBest) {
	lacking := map[string]bool{}
	for _, f := range r.Findings {
		lacking[f.Node] = lacking[f.Node] || f.Kind == v1alpha1.FindingPortMissing
	}
	for key, s := range other {
		if _, present := own[key]; !present && lacking[key.Node] {
			own[key] = portBest{name: s.name, missing: true}
		}
	}
}

// A Comparison is the verdict on a test's ports beside those of an earlier test.
type Comparison string

// The comparisons.
const (
	NoWorse Comparison = "NO WORSE"
	Worse   Comparison = "WORSE"
	// NotComparable means that the tests measured no port in common.
	NotComparable Comparison = "NOT COMPARABLE"
)

// WriteComparison lists the ports that have changed since an earlier test.
func (r *Report) WriteComparison(w io.Writer, earlier *Report) (Comparison, error) {
	type row struct {
		name          string
		trend         trend
		before, after portBest
	}
	bySlot := r.hasSlots() && earlier.hasSlots()
	before, after := earlier.portBests(bySlot), r.portBests(bySlot)
	r.addMissing(after, before)
	earlier.addMissing(before, after)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var rows []row
	var count [same + 1]int
	for key, latest := range all {
		t := trendOf(before[key], after[key])
		if count[t]++; t != same {
			rows = append(rows, row{latest.name, t, before[key], after[key]})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.trend, b.trend), cmp.Compare(a.name, b.name)) })

	common, verdict := len(all)-count[untested], NoWorse
	if common == 0 {
		verdict = NotComparable
	} else if count[worse] > 0 {
		verdict = Worse
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "%s: of %s measured in both tests, %d worse, %d better and %d the same; %d not compared.\n",
		verdict, display.Plural(common, "port"), count[worse], count[better], count[same], count[untested])
	if len(rows) > 0 {
		fmt.Fprintln(out, "PORT\tCHANGE\tBEFORE\tAFTER")
	}
	for _, row := range rows[:min(len(rows), comparedRows)] {
		fmt.Fprintf(out, "%s\t%s\t%v\t%v\n", display.Line(row.name), [...]string{worse: "worse", better: "better", untested: "-"}[row.trend], row.before, row.after)
	}
	if len(rows) > comparedRows {
		fmt.Fprintf(out, "... and %d more\n", len(rows)-comparedRows)
	}
	return verdict, out.Flush()
}
