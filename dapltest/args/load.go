package args

import (
	"slices"
	"time"
)

// SmallestMTU is the payload of one packet on the narrowest path that RDMA allows.
const SmallestMTU = 256

// A test that should fill a link has messages of at least this size, and this much in its queues.
const (
	LineRateMessage  = 64 << 10
	LineRateInFlight = 16 << 20 // a third of a millisecond, which covers a thread's wake-up
)

// FillsLink reports whether c should reach the line rate of 400 Gb/s hardware: a timed write, after
// a warm-up, of large messages in deep queues over several connections. Reads never count, as
// adapters allow few in flight.
func (c Command) FillsLink() bool {
	const minDuration = 500 * time.Millisecond
	if c.Mode != Performance || len(c.Ops) != 1 {
		return false
	}
	op := c.Ops[0]
	deep := c.Pipeline == 0 || c.Pipeline > 1 && float64(c.Pipeline)*float64(c.Endpoints*op.Bytes()) >= LineRateInFlight
	return op.Kind == Write && op.Bytes() >= LineRateMessage && deep && c.Endpoints > 1 && c.Warmup > 0 && c.Duration >= minDuration
}

// SmallMessages reports whether every payload fits one packet of any MTU.
func (c Command) SmallMessages() bool {
	return len(c.Ops) > 0 && !slices.ContainsFunc(c.AllOps(), func(op Op) bool { return op.Bytes() > SmallestMTU })
}

// Light reports whether c has so little traffic and so few connections that it may run on a port
// that carries a job.
func (c Command) Light() bool {
	const (
		maxConnections = 4
		maxTraffic     = 16 << 20 // a third of a millisecond at 400 Gb/s
		headers        = 128      // of a packet and its acknowledgement
	)
	if len(c.Ops) == 0 || c.Connections() > maxConnections {
		return false
	}
	if c.Duration > 0 || c.Warmup > 0 {
		return c.Pipeline == 1 && c.SmallMessages() // one packet for each round trip
	}
	var iteration float64
	for _, op := range c.AllOps() {
		iteration += float64(op.Bytes() + headers)
	}
	if c.Mode == Performance {
		iteration *= 2 // the pipelined pass and the latency pass
	}
	return iteration*float64(c.Iterations)*float64(c.Connections()) <= maxTraffic
}
