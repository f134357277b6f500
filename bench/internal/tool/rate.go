package tool

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
)

// A Rate makes one run, and returns its operations a second. Every tool is reduced to that, since
// each has its own megabyte and its own definition of latency. In a ping-pong, each way is an
// operation.
type Rate func(context.Context) (float64, error)

// A Scale shows a rate in some unit.
type Scale struct {
	Unit    string
	convert func(perSecond float64) float64
}

// Bandwidth is for operations of size bytes, in millions of bytes a second.
func Bandwidth(size int) Scale {
	return Scale{"MB/s", func(perSecond float64) float64 { return perSecond * float64(size) / 1e6 }}
}

// Gigabits is for operations of size bytes, in the unit of a link's rate.
func Gigabits(size int) Scale {
	return Scale{"Gb/s", func(perSecond float64) float64 { return perSecond * float64(size) * 8 / 1e9 }}
}

var (
	// Thousands counts operations.
	Thousands = Scale{"1000/s", func(perSecond float64) float64 { return perSecond / 1e3 }}
	// Latency is the mean time of operations that run one at a time.
	Latency = Scale{"µs", func(perSecond float64) float64 { return 1e6 / perSecond }}
)

// Series measures a rate on this scale.
func (s Scale) Series(name string, rate Rate) *measure.Series {
	return &measure.Series{Name: name, Measure: func(ctx context.Context) (float64, error) {
		perSecond, err := rate(ctx)
		return s.convert(perSecond), err
	}}
}

// Row compares two series on this scale.
func (s Scale) Row(name string, ours, peer *measure.Series, target measure.Target) measure.Row {
	return measure.Row{Name: name, Unit: s.Unit, Ours: ours, Peer: peer, Target: target}
}

// Figure returns the positive number that the pattern's one group finds in a program's output.
func Figure(pattern *regexp.Regexp, output string) (float64, error) {
	if match := pattern.FindStringSubmatch(output); match != nil {
		if value, err := strconv.ParseFloat(match[1], 64); err == nil && value > 0 {
			return value, nil
		}
	}
	return 0, fmt.Errorf("found no figure like %v in:\n%s", pattern, output)
}
