//go:build cgo

package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/bench/internal/tool"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
)

const stockDapltest = "/usr/bin/dapltest"

// rows copies each payload only once, so that nothing hides what each program itself costs.
func rows(dapltest string) ([]measure.Row, error) {
	instant, err1 := newPair(ibmodel.Port{SkipsRepeats: true})
	link, err2 := newPair(ibmodel.Port{SkipsRepeats: true, Gigabits: 400, Latency: time.Microsecond})
	quick, err3 := args.Suite("quick")
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}

	type subjects struct{ ours, stock, library *measure.Series }
	dapltests := func(pair tool.Pair, scale tool.Scale, test string) subjects {
		return subjects{
			ours:    scale.Series("ours", pair.Dapltest(dapltest, ourIA, test)),
			stock:   scale.Series("stock", pair.StockDapltest(stockDapltest, stockIA, test)),
			library: scale.Series("stock on libdaplgo", pair.StockDapltest(stockDapltest, ourIA, test)),
		}
	}
	perftest := func(pair tool.Pair, scale tool.Scale, program string, size, depth, iterations int) *measure.Series {
		return scale.Series("perftest", pair.PerftestStream(fmt.Sprintf("%s -F -N -d model0 -s %d -t %d -n %d", program, size, depth, iterations)))
	}
	rate, latency := tool.Thousands, tool.Latency
	latencyRows := func(name string, pair tool.Pair, iterations int) []measure.Row {
		polling := dapltests(pair, latency, fmt.Sprintf("-T P -i %d -p 1 -m p RR 4 1", iterations))
		blocking := dapltests(pair, latency, fmt.Sprintf("-T P -i %d -p 1 RR 4 1", iterations/4))
		return []measure.Row{
			latency.Row(name, polling.ours, polling.stock, measure.AtMost(1)),
			latency.Row(name, polling.ours, perftest(pair, latency, "ib_read_bw", 4, 1, iterations), measure.AtMost(1)),
			latency.Row(name+", libdaplgo", polling.library, polling.stock, measure.AtMost(1.05)),
			latency.Row(name+", blocking", blocking.ours, blocking.stock, measure.AtMost(1)),
			latency.Row(name+", blocking, libdaplgo", blocking.library, blocking.stock, measure.AtMost(1.05)),
		}
	}

	const writes = 2_000_000
	small := dapltests(instant, rate, fmt.Sprintf("-T P -i %d -p 128 -m p RW 64 1", writes))
	bandwidth := quick[slices.IndexFunc(quick, func(t args.Test) bool { return t.Name == "bandwidth" })]
	return slices.Concat(
		[]measure.Row{
			rate.Row("64 B write", small.ours, small.stock, measure.AtLeast(1.5)),
			rate.Row("64 B write", small.ours, perftest(instant, rate, "ib_write_bw", 64, 128, writes), measure.AtLeast(1)),
			rate.Row("64 B write, libdaplgo", small.library, small.stock, measure.AtLeast(0.95)),
		},
		latencyRows("4 B read, no link", instant, 2_000_000),
		latencyRows("4 B read, 2 µs link", link, 200_000),
		[]measure.Row{{
			Name: "The quick suite's bandwidth, 400 Gb/s link", Unit: "Gb/s", Target: measure.AtLeast(388),
			Ours: tool.Gigabits(128<<10).Series("ours", link.Dapltest(dapltest, ourIA, bandwidth.Args)),
		}},
	), nil
}
