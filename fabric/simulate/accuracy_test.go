package simulate_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/fabric/simulate"
)

var (
	fabrics   = flag.Int("fabrics", 40, "the number of fabrics to simulate at each level of loss")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first fabric")
	explain   = flag.Bool("explain", false, "log each missed fault and each healthy part that is blamed")
)

var losses = []float64{0, 0.001, 0.01, 0.05, 0.1}

type ratio struct{ of, all int }

func (r ratio) share() float64 { return float64(r.of) / float64(max(r.all, 1)) }

func (r ratio) String() string { return fmt.Sprintf("%.2f%% (%d/%d)", 100*r.share(), r.of, r.all) }

// table holds a ratio for each row and level of loss.
type table struct {
	mu    sync.Mutex
	cells map[string]map[float64]ratio
}

func (t *table) count(row string, loss float64, holds bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cells[row] == nil {
		t.cells[row] = map[float64]ratio{}
	}
	r := t.cells[row][loss]
	if r.all++; holds {
		r.of++
	}
	t.cells[row][loss] = r
}

func (t *table) format(rows []string) string {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(out, "\nRuns that fail on healthy ports")
	for _, loss := range losses {
		fmt.Fprintf(out, "\t%g%%", 100*loss)
	}
	for _, row := range rows {
		fmt.Fprint(out, "\n", row)
		for _, loss := range losses {
			fmt.Fprint(out, "\t", t.cells[row][loss])
		}
	}
	_ = out.Flush() // a strings.Builder does not fail
	return text.String()
}

const (
	named               = "Named, of faults that cost 20% or more"
	namedNonBlocking    = "  in non-blocking fabrics"
	namedOversubscribed = "  in oversubscribed fabrics"
	passedBad           = "Fabrics with such a fault that passed"
	hidden              = "Such faults hidden by a job on the port, and left out"
	confirmedHealthy    = "Fabrics with a healthy part confirmed"
	blamedHealthy       = "Fabrics with a healthy part named at all"
	healthyFails        = "Non-blocking fabrics with no fault that failed"
	oversubscribedFails = "Oversubscribed fabrics with no fault that failed"
	portsNamed          = "Named, of port faults that cost 20% or more"
	naiveNamed          = "  by the baseline"
	naiveHealthy        = "Fabrics with a healthy port blamed by the baseline"
	roundsUsed          = "Retest rounds used, of those allowed"
)

var severities = []float64{0.05, 0.1, 0.2, 0.3, 0.5, 1}

func severity(cost float64) string {
	i, exact := slices.BinarySearch(severities, cost)
	if exact && cost == 1 {
		return "Named, of total failures"
	} else if !exact {
		i--
	}
	return fmt.Sprintf("Named, of faults that cost %g to %g%%", 100*severities[i], 100*severities[i+1])
}

func TestAccuracy(t *testing.T) {
	scores := &table{cells: map[string]map[float64]ratio{}}
	var simulations errgroup.Group
	simulations.SetLimit(runtime.GOMAXPROCS(0))
	for level, loss := range losses {
		for i := range *fabrics {
			simulations.Go(func() error {
				score(t, scores, *firstSeed+uint64(i*len(losses)+level), loss)
				return nil
			})
		}
	}
	_ = simulations.Wait() // none fails

	rows := []string{named, namedNonBlocking, namedOversubscribed, passedBad, hidden}
	for _, cost := range severities {
		rows = append(rows, severity(cost))
	}
	rows = append(rows, confirmedHealthy, blamedHealthy, healthyFails, oversubscribedFails, portsNamed, naiveNamed, naiveHealthy, roundsUsed)
	for _, kind := range simulate.Kinds {
		rows = append(rows, kind.Name)
	}
	t.Log(scores.format(rows))

	// These bounds catch a regression in a small sample. docs/fault-location.md has the figures.
	for _, loss := range losses {
		if got := scores.cells[named][loss]; got.share() < 0.85 {
			t.Errorf("at %g loss: %s: %v", loss, named, got)
		}
		if got := scores.cells[confirmedHealthy][loss]; got.of > 1+got.all/125 {
			t.Errorf("at %g loss: %s: %v", loss, confirmedHealthy, got)
		}
	}
}

func score(t *testing.T, scores *table, seed uint64, loss float64) {
	count := func(row string, holds bool) { scores.count(row, loss, holds) }
	f := simulate.Random(seed, loss)
	f.BreakAtRandom()
	d := f.Test()
	phase, _ := d.Verdict()
	naive := simulate.NaiveBlame(d.Results)
	oversubscribed := f.Oversubscription > 1 && f.Nodes > f.LeafSize
	log := func(what string) {
		if *explain {
			t.Logf("seed %d: %s\n    %d nodes, %d rails, leaves of %d, %.1f:1, ECMP %t, labelled %t, loss %g, older %.1f, busy %.1f, noise %.2f\n    %s", seed, what,
				f.Nodes, f.Rails, f.LeafSize, f.Oversubscription, f.ECMP, f.Labelled, loss, f.Older+f.OlderSlots, f.Busy, f.Noise, describeFaults(f.Faults)+describe(d.Findings))
		}
	}

	serious := false
	for _, fault := range f.Faults {
		if fault.Cost >= 0.2 {
			count(hidden, !fault.Measurable())
		}
		if !fault.Measurable() {
			continue
		}
		found := slices.ContainsFunc(d.Findings, fault.NamedBy)
		if count(severity(fault.Cost), found); fault.Cost < 0.2 {
			continue
		}
		serious = true
		kind := kindOf(fault)
		count(named, found)
		count(kind.Name, found)
		count(map[bool]string{false: namedNonBlocking, true: namedOversubscribed}[oversubscribed], found)
		if fault.Place == simulate.InPort {
			count(portsNamed, found)
			count(naiveNamed, slices.Contains(naive, fault.Ports[0]))
		}
		if !found {
			log(fmt.Sprintf("missed %s, cost %.2f, at %v", kind.Name, fault.Cost, fault.Ports[0]))
		}
	}
	if serious {
		count(passedBad, phase == v1alpha1.PhasePassed)
	}
	if len(f.Faults) == 0 {
		count(map[bool]string{false: healthyFails, true: oversubscribedFails}[oversubscribed], phase == v1alpha1.PhaseFailed)
		if phase == v1alpha1.PhaseFailed && loss == 0 && !oversubscribed {
			log("failed with no fault")
		}
	}
	wrong := slices.DeleteFunc(slices.Clone(d.Findings), func(finding diagnose.Finding) bool { return !f.BlamesHealthy(finding) })
	count(blamedHealthy, len(wrong) > 0)
	count(confirmedHealthy, slices.ContainsFunc(wrong, func(finding diagnose.Finding) bool { return finding.Confirmed }))
	count(naiveHealthy, slices.ContainsFunc(naive, func(ref v1alpha1.PortRef) bool { return !f.Faulty(ref) }))
	if len(wrong) > 0 {
		log("blamed healthy " + describe(wrong))
	}
	for round := range int32(diagnose.MaxRetests) {
		count(roundsUsed, round < d.Results[len(d.Results)-1].Retest)
	}
}

func describe(findings []diagnose.Finding) string {
	var words []string
	for _, f := range findings[:min(len(findings), 6)] {
		words = append(words, fmt.Sprintf("%s %s slow=%t confirmed=%t %d×%v %v %v", f.Kind, f.Cause, f.Slow, f.Confirmed, len(f.Ports), f.Ports[0], f.Planned, f.Retests))
	}
	return strings.Join(words, "; ")
}

func describeFaults(faults []*simulate.Fault) (text string) {
	for _, fault := range faults {
		text += fmt.Sprintf("[%s %.2f %v] ", kindOf(fault).Name, fault.Cost, fault.Ports[0])
	}
	return text
}

func kindOf(fault *simulate.Fault) simulate.Kind {
	return simulate.Kinds[slices.IndexFunc(simulate.Kinds, func(k simulate.Kind) bool { return k.Place == fault.Place && k.Defect == fault.Defect })]
}
