// Package perftest is the grammar of the perftest command lines that a DaplTest may run. It takes only the
// options that shape the traffic, since the runner chooses the port, the peer and the form of the output.
package perftest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// A Verb is the operation that a program measures.
type Verb string

// The verbs.
const (
	Write  Verb = "write"
	Read   Verb = "read"
	Send   Verb = "send"
	Atomic Verb = "atomic"
)

// NearestGPU is the GPU of a bare --use_cuda, with which each port uses the one beside it.
const NearestGPU = -1

// Command is a command line that has been checked.
type Command struct {
	Verb Verb
	// Latency tells ib_*_lat from ib_*_bw.
	Latency bool
	// GPU is the CUDA device that holds the buffers, or nil for host memory.
	GPU *int

	// values holds the other options that were given, by their long names. One that takes no value has 1.
	values map[string]int64
}

// Program returns the name of the executable.
func (c Command) Program() string {
	if c.Latency {
		return fmt.Sprintf("ib_%s_lat", c.Verb)
	}
	return fmt.Sprintf("ib_%s_bw", c.Verb)
}

// Words returns the options but for the GPU. They are made from the values, so none of a user's text is among them.
func (c Command) Words() []string {
	var words []string
	for _, o := range options {
		switch value, given := c.values[o.name]; {
		case given && o.isSwitch():
			words = append(words, "--"+o.name)
		case given:
			words = append(words, fmt.Sprintf("--%s=%d", o.name, value))
		}
	}
	return words
}

// Size returns the bytes in a message.
func (c Command) Size() int64 {
	switch {
	case c.Verb == Atomic:
		return 8
	case c.Latency:
		return cmp.Or(c.values["size"], 2)
	}
	return cmp.Or(c.values["size"], 64<<10)
}

// Duration returns how long the traffic lasts, or zero if that goes by a number of iterations.
func (c Command) Duration() time.Duration { return time.Duration(c.values["duration"]) * time.Second }

// Longest returns how long the traffic may take on a path that works. Adapters give up on a dead one by
// themselves, but rxe resends for ever.
func (c Command) Longest() time.Duration {
	const leastBytesPerSecond, mostSecondsPerMessage = 1e6, 0.01
	messages := float64(c.iterations() * cmp.Or(c.values["qp"], 1))
	seconds := messages * (float64(c.Size())/leastBytesPerSecond + mostSecondsPerMessage)
	return c.Duration() + time.Duration(min(seconds, math.MaxInt32))*time.Second
}

// iterations is zero for a timed command.
func (c Command) iterations() int64 {
	switch {
	case c.Duration() > 0:
		return 0
	case c.Verb == Write && !c.Latency:
		return cmp.Or(c.values["iters"], 5000)
	}
	return cmp.Or(c.values["iters"], 1000)
}

// margin is the seconds at each end of the duration that are not measured.
func (c Command) margin() int64 {
	if margin, given := c.values["margin"]; given {
		return margin
	}
	return c.values["duration"] / 4
}

// BytesInFlight returns how much the queues of a timed write hold once it has warmed up, and how many there are.
// It returns zeros for any other command, and for one that small packets or page faults hold back.
func (c Command) BytesInFlight() (bytes, queues int64) {
	if c.Verb != Write || c.Latency || c.margin() == 0 || c.values["odp"] > 0 || cmp.Or(c.values["mtu"], 4096) < 1024 {
		return 0, 0
	}
	queues = cmp.Or(c.values["qp"], 1)
	return queues * cmp.Or(c.values["tx-depth"], 128) * c.Size(), queues
}

// An option is one that is passed on to perftest.
type option struct {
	name, letter string
	// min and max are both zero for an option that takes no value.
	min, max int64
	// bandwidth is set if only ib_*_bw take it, and verbs if only those do.
	bandwidth bool
	verbs     []Verb
}

func (o option) isSwitch() bool { return o.max == 0 }

func (o option) appliesTo(c Command) bool {
	return (!o.bandwidth || !c.Latency) && (o.verbs == nil || slices.Contains(o.verbs, c.Verb))
}

// options have perftest's limits, or lower ones that bound a runner's memory.
var options = []option{
	{name: "size", letter: "s", min: 1, max: 64 << 20, verbs: []Verb{Write, Read, Send}},
	{name: "iters", letter: "n", min: 5, max: 10_000_000},
	{name: "duration", letter: "D", min: 1, max: 3600},
	{name: "margin", letter: "f", max: 1800},
	{name: "mtu", letter: "m", min: 256, max: 4096},
	{name: "qp-timeout", letter: "u", min: 12, max: 22},
	{name: "inline_size", letter: "I", max: 1024, verbs: []Verb{Write, Send}},
	{name: "outs", letter: "o", min: 1, max: 255, verbs: []Verb{Read, Atomic}},
	{name: "rx-depth", letter: "r", min: 1, max: 16384, verbs: []Verb{Send}},
	{name: "qp", letter: "q", min: 1, max: 256, bandwidth: true},
	{name: "tx-depth", letter: "t", min: 1, max: 15000, bandwidth: true},
	{name: "post_list", letter: "l", min: 1, max: 1024, bandwidth: true},
	{name: "cq-mod", letter: "Q", min: 1, max: 1024, bandwidth: true},
	{name: "mr_per_qp", bandwidth: true},
	{name: "perform_warm_up"},
	{name: "disable_pcie_relaxed"},
	{name: "use_old_post_send"},
	{name: "odp"},
	{name: "use_cuda_dmabuf"},
}
