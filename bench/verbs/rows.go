package main

import (
	"fmt"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/bench/internal/tool"
)

// rows gives every dapltest the same arguments. Small operations would measure only the emulator.
func rows(pair tool.Pair, driver string) []measure.Row {
	const test, polling = "-T P -i 500 -p 16 RW 65536 1", "-T P -i 500 -p 16 -m p RW 65536 1"
	bandwidth, name := tool.Bandwidth(64<<10), driver+": 64 KiB write"
	stock := bandwidth.Series("stock", pair.StockDapltest(stockDapltest, "cma-"+driver, test))
	stock.Retries = 2 // stock cma loses siw's start-up races now and then
	perftest := bandwidth.Series("perftest", pair.PerftestStream(fmt.Sprintf("ib_write_bw -R -F -d %s0 -s 65536 -t 16 -n 500", driver)))
	return []measure.Row{
		bandwidth.Row(name, bandwidth.Series("ours", pair.Dapltest(ourDapltest, "go-"+driver, test)), stock, measure.AtLeast(1)),
		bandwidth.Row(name+", polling", bandwidth.Series("ours", pair.Dapltest(ourDapltest, "go-"+driver, polling)), perftest, measure.Target{}),
		bandwidth.Row(name+", libdaplgo", bandwidth.Series("stock on libdaplgo", pair.StockDapltest(stockDapltest, "go-"+driver, test)), stock, measure.AtLeast(0.9)),
	}
}
