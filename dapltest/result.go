package dapltest

import (
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/internal/histogram"
)

// A Result is what a client measured. It counts only transfers that completed.
type Result struct {
	Server      netip.AddrPort
	StockServer bool // the server lacks this package's extensions

	// Operations moved Bytes in Elapsed. In mode P these describe the pipelined pass. In mode T
	// they cover both directions and every endpoint, and the next four fields divide Bytes.
	Operations, Bytes             int64
	Elapsed                       time.Duration
	Sent, Received, Read, Written int64
	// Checked counts the bytes that arrived at the client and were compared with what was sent.
	Checked int64
	// CPU is the processor time that this process used during Elapsed.
	CPU time.Duration

	// Latency is of one operation from post to completion in mode P, and of one iteration in mode T.
	Latency Latency
	Setup   Setup

	// In mode P: the connections, the operations that each could have in flight, and the most that
	// all of them together had.
	Endpoints, Pipeline, InFlight int
	// In mode P: the operations before those that were timed.
	WarmupOperations int64
	// OperationBytes is the length of mode P's operation. A timed run shortens it on a very slow path.
	OperationBytes int
	// In mode P: the untimed start, and the time of Elapsed spent posting and reaping.
	Warmup, Posting, Reaping time.Duration
}

// BitsPerSecond is the bandwidth of the payload.
func (r *Result) BitsPerSecond() int64 {
	if r.Elapsed <= 0 {
		return 0
	}
	return int64(8 * float64(r.Bytes) / r.Elapsed.Seconds())
}

// Latency describes a set of times. Its percentiles are accurate to 1%.
type Latency struct {
	Min  time.Duration `json:"min"`
	Mean time.Duration `json:"mean"`
	P50  time.Duration `json:"p50"`
	P90  time.Duration `json:"p90"`
	P99  time.Duration `json:"p99"`
	P999 time.Duration `json:"p999"`
	Max  time.Duration `json:"max"`
}

func latencyOf(h *histogram.Histogram) Latency {
	return Latency{
		Min: h.Min(), Mean: h.Mean(), Max: h.Max(),
		P50: h.Quantile(0.5), P90: h.Quantile(0.9), P99: h.Quantile(0.99), P999: h.Quantile(0.999),
	}
}

// Setup is the time of each step around the transfers. Connect and Exchange are those of the
// slowest thread.
type Setup struct {
	Resolve    time.Duration `json:"resolve"`  // look up the server's name
	Prepare    time.Duration `json:"prepare"`  // make endpoints and register memory
	Control    time.Duration `json:"control"`  // ask the server for the test, and wait while it prepares
	Connect    time.Duration `json:"connect"`  // connect the test's endpoints
	Exchange   time.Duration `json:"exchange"` // swap the buffers' addresses
	Disconnect time.Duration `json:"disconnect"`
}

// timed adds the time that step takes to total.
func timed(total *time.Duration, step func() error) error {
	start := time.Now()
	err := step()
	*total += time.Since(start)
	return err
}
