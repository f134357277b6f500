package main

import (
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
)

// printResult writes the lines that scripts for stock dapltest parse, with the same labels,
// columns and units, and then what stock dapltest does not tell.
func printResult(w io.Writer, attrs dapl.Attributes, cmd args.Command, r *dapltest.Result) {
	timedUnit := "operation"
	if cmd.Mode == args.Transaction {
		timedUnit = "iteration"
		printTransactionStatistics(w, cmd, r)
	} else {
		printPerformanceStatistics(w, cmd, r)
	}
	l, s := r.Latency, r.Setup
	fmt.Fprintf(w, "\nEach %s: p50 %v, p90 %v, p99 %v, p99.9 %v, max %v\n",
		timedUnit, short(l.P50), short(l.P90), short(l.P99), short(l.P999), short(l.Max))
	if cmd.Mode == args.Performance && !cmd.StockCanRun() {
		fmt.Fprintf(w, "Load: %d endpoints, at most %d operations in flight, after a warm-up of %v\n", r.Endpoints, r.InFlight, short(r.Warmup))
	}
	fmt.Fprintf(w, "Set-up: resolve %v, prepare %v, control %v, connect %v, exchange %v, disconnect %v\n",
		short(s.Resolve), short(s.Prepare), short(s.Control), short(s.Connect), short(s.Exchange), short(s.Disconnect))
	fmt.Fprintf(w, "PASSED: %s between %v and %v over %s (%s)\n",
		bitRate(r.BitsPerSecond()), attrs.Addr, r.Server.Addr(), attrs.Transport, attrs.Device)
}

// printTransactionStatistics counts 10^6 bytes as an MB.
func printTransactionStatistics(w io.Writer, cmd args.Command, r *dapltest.Result) {
	seconds := r.Elapsed.Seconds()
	fmt.Fprintf(w, "----- Stats ---- : %d threads, %d EPs\n", cmd.Threads, cmd.Endpoints)
	fmt.Fprintf(w, "%-17s: %10.2f WQE/Sec\n", "Total WQE", float64(r.Operations)/seconds)
	fmt.Fprintf(w, "%-17s: %10.2f sec\n", "Total Time", seconds)
	for _, total := range []struct {
		label string
		bytes int64
	}{{"Send", r.Sent}, {"Recv", r.Received}, {"RDMA Read", r.Read}, {"RDMA Write", r.Written}} {
		megabytes := float64(total.bytes) / 1e6
		fmt.Fprintf(w, "%-17s: %10.2f MB - %10.2f MB/Sec\n", "Total "+total.label, megabytes, megabytes/seconds)
	}
}

// printPerformanceStatistics counts 2^20 bytes as an MB.
func printPerformanceStatistics(w io.Writer, cmd args.Command, r *dapltest.Result) {
	op, mode := cmd.Ops[0], "blocking"
	op.Size = r.OperationBytes / op.Segments
	if cmd.Poll {
		mode = "polling"
	}
	seconds, operations, megabytes := r.Elapsed.Seconds(), float64(r.Operations), float64(r.Bytes)/(1<<20)
	cpu := min(100*r.CPU.Seconds()/seconds/float64(runtime.NumCPU()), 100)
	line := func(label, format string, value any) { fmt.Fprintf(w, "    %-21s: "+format+"\n", label, value) }

	fmt.Fprintln(w, "------------------------- Statistics -------------------------")
	line("Mode", "%s", mode)
	line("Operation Type", "%s", op.Kind)
	line("Number of Operations", "%d", r.Operations)
	line("Segment Size", "%d", op.Size)
	line("Number of Segments", "%d", op.Segments)
	line("Pipeline Length", "%d\n", r.Pipeline)
	line("Total Time", "%.2f sec", seconds)
	line("Total Data Exchanged", "%.2f MB", megabytes)
	line("CPU Utilization", "%.2f", cpu)
	line("Operation Throughput", "%.2f ops/sec", operations/seconds)
	line("Bandwidth", "%.2f MB/sec", megabytes/seconds)
	fmt.Fprintln(w, "\nLatency")
	line("Arithmetic mean", "%.2f us", microseconds(r.Latency.Mean))
	line("maximum", "%.2f us", microseconds(r.Latency.Max))
	line("minimum", "%.2f us", microseconds(r.Latency.Min))
	fmt.Fprintln(w, "\nNOTE: 1 MB = 1024 KB = 1048576 B")
	fmt.Fprintf(w, "raw: %s, %d, %d, %d, %d, %.2f, %.2f, %.2f, %.2f, %.2f, %.2f\n",
		op.Kind, r.Operations, op.Size, op.Segments, r.Pipeline, cpu, operations/seconds, megabytes/seconds,
		microseconds(r.Latency.Mean), microseconds(r.Posting)/operations, microseconds(r.Reaping)/operations)
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// short keeps three significant digits.
func short(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

func bitRate(bitsPerSecond int64) string {
	switch rate := float64(bitsPerSecond); {
	case rate >= 1e9:
		return fmt.Sprintf("%.2f Gb/s", rate/1e9)
	case rate >= 1e6:
		return fmt.Sprintf("%.2f Mb/s", rate/1e6)
	default:
		return fmt.Sprintf("%.2f kb/s", rate/1e3)
	}
}
