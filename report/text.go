package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

const (
	textFindings = 20
	textMisses   = 10
)

// WriteText writes about a screenful for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = display.Line(cells[i])
		}
		fmt.Fprintln(out, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	rest := func(n int) {
		if n > 0 {
			row(fmt.Sprintf("... and %d more, which -o json lists", n))
		}
	}

	row(r.verdict())
	for _, finding := range r.Findings[:min(len(r.Findings), textFindings)] {
		row()
		row(fmt.Sprintf("%s (%s)", finding.Summary, heading(finding)))
		row("  Evidence:", finding.Evidence)
		row("  Next step:", finding.Advice)
	}
	rest(len(r.Findings) - textFindings)

	if len(r.NotTested) > 0 {
		row()
		row("NOT TESTED", "REASON", "MESSAGE")
		for _, node := range r.NotTested {
			row(node.Node, string(node.Reason), node.Message)
		}
		rest(r.MoreNotTested())
	}
	row()
	row(r.tally())
	if len(r.Tests) > 0 {
		row()
		row("TEST", "PASSED", "SLOW", "FAILED", "NOT RUN", "BANDWIDTH", "LATENCY")
		for _, test := range r.Tests {
			row(test.Name, fmt.Sprint(test.Passed), fmt.Sprint(test.Slow), fmt.Sprint(test.Failed), fmt.Sprint(test.NotRun),
				rates(test.BitsPerSecond), latencies(test.LatencyNanoseconds))
		}
	}
	if misses, more := r.misses(textMisses); len(misses) > 0 {
		row()
		row("CLIENT", "SERVER", "TEST", "OUTCOME", "WHY")
		for _, miss := range misses {
			row(portName(miss.Client), portName(miss.Server), miss.Test, string(miss.Outcome), trouble(miss))
		}
		rest(more)
		if first := misses[0]; first.Log != "" {
			row()
			row("The runner's last lines about the first of these:")
			for line := range strings.Lines(first.Log) {
				fmt.Fprintln(out, " ", display.Line(line))
			}
		}
	}
	return out.Flush()
}

func rates(spread v1alpha1.Spread) string { return describe(spread, display.Rate) }

func latencies(spread v1alpha1.Spread) string { return describe(spread, display.Latency) }

// describe gives the median, and the range in brackets.
func describe(spread v1alpha1.Spread, format func(int64) string) string {
	switch {
	case spread.Max == 0:
		return "-"
	case spread.Min == spread.Max:
		return format(spread.Median)
	}
	return fmt.Sprintf("%s (%s to %s)", format(spread.Median), format(spread.Min), format(spread.Max))
}
