package scale

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
)

const (
	fewNodes, manyNodes, mostNodes = 100, 1000, 5000
	portsPerNode                   = 8
)

var plan = measure.Flags(flag.CommandLine)

// An experiment fills several series at once, since a cluster is too dear to start for each.
type experiment struct {
	name  string
	run   func(*testing.B)
	fills []*measure.Series
}

func (e experiment) isShownIn(row measure.Row) bool {
	return slices.Contains(e.fills, row.Ours) || slices.Contains(e.fills, row.Peer)
}

// runExperiments runs the experiments that the chosen rows need, and prints those rows.
func runExperiments(b *testing.B, rows []measure.Row, experiments ...experiment) {
	b.Helper()
	if plan.Runs < 1 {
		b.Fatal("-runs must be at least 1")
	}
	if rows = plan.Select(rows); len(rows) == 0 {
		b.Skipf("no row matches %v", plan.Filter)
	}
	for _, e := range experiments {
		if slices.ContainsFunc(rows, e.isShownIn) && !b.Run(e.name, e.run) {
			b.FailNow()
		}
	}
	must(b, measure.WriteTable(os.Stdout, rows))
}

// BenchmarkControlPlane needs -benchtime=1x, as it repeats its measurements itself.
func BenchmarkControlPlane(b *testing.B) {
	operator := newProgram(b, "dapl-operator")
	small, large, largest := newSuite(operator, fewNodes), newSuite(operator, manyNodes), newSuite(operator, mostNodes)
	waiting := newQueue(operator)
	dense, sparse := newAnnotatedPods(operator, fewNodes), newAnnotatedPods(operator, manyNodes)
	plain, plugin := newPlainPods(operator), newIdlePlugin(newProgram(b, "dapl-device-plugin"))
	files := &datConfs{operator: operator, plugin: plugin.plugin}
	monitored, agents := &monitoredCluster{operator: operator}, &probingAgents{dapltest: newProgram(b, "dapltest")}
	runExperiments(b, slices.Concat(large.rows(small), largest.growthRows(large, 6), waiting.rows(), dense.rows(), sparse.rows(),
		files.rows(), plain.rows(), plugin.rows(), monitored.rows(), agents.rows()),
		small.experiment(), large.experiment(), largest.experiment(), waiting.experiment(), dense.experiment(), sparse.experiment(),
		files.experiment(), plain.experiment(), plugin.experiment(), monitored.experiment(), agents.experiment())
}

// record adds a value to a series, and shows it as progress.
func record(series *measure.Series, what string, value float64) {
	series.Sample = append(series.Sample, value)
	fmt.Fprintf(os.Stderr, "%d. %s: %s\n", len(series.Sample), what, measure.Format(value))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
