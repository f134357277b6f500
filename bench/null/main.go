// Command null measures what the provider itself costs, with no device under it. It runs the Go
// benchmarks of packages dapl and cabi, from the root of the checkout. See docs/performance.md.
package main

import (
	"context"
	"flag"
	"os"
	"regexp"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/bench/internal/tool"
)

func main() { tool.Main(run) }

func run(ctx context.Context) error {
	options := measure.Flags(flag.CommandLine)
	flag.Parse()
	fromGo := func(batch string) *measure.Series {
		return benchmark("./dapl", "PostAndCompletion/batch="+batch+"$", "1s", "ns/request")
	}
	fromC := func(metric string) *measure.Series { return benchmark("./dapl/cabi/programs", "Table", "1x", metric) }
	return options.Run(ctx, []measure.Row{
		{Name: "null: post and completion from Go", Unit: "ns", Ours: fromGo("1"), Target: measure.AtMost(100)},
		{Name: "null: the same, 16 in a batch", Unit: "ns", Ours: fromGo("16")},
		{Name: "null: post and completion from C, with the model adapter's share", Unit: "ns", Ours: fromC("ns/post+completion")},
		{Name: "null: one crossing from C to Go", Unit: "ns", Ours: fromC("ns/crossing")},
	}, os.Stdout, os.Stderr)
}

func benchmark(pkg, name, length, metric string) *measure.Series {
	pattern := regexp.MustCompile(`(\S+) ` + regexp.QuoteMeta(metric))
	return &measure.Series{Name: "ours", Measure: func(ctx context.Context) (float64, error) {
		output, err := tool.Machine(tool.Local).Run(ctx, "go", "test", "-run=^$", "-bench="+name, "-benchtime="+length, pkg)
		if err != nil {
			return 0, err
		}
		return tool.Figure(pattern, output)
	}}
}
