package stock

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// Figures are what stock dapltest measured.
type Figures struct {
	BitsPerSecond int64
	// Latency is the mean time of one operation in mode P, and of one iteration in mode T.
	Latency time.Duration
	// MaxLatency is known in mode P only.
	MaxLatency time.Duration
}

const figure = `\s*(\d+)\.(\d+)`

var (
	transactionRate = regexp.MustCompile(`Total WQE\s*:` + figure)
	performanceRate = regexp.MustCompile(`Operation Throughput\s*:` + figure)
	latencies       = regexp.MustCompile(`Latency\s+Arithmetic mean\s*:` + figure + ` us\s+maximum\s*:` + figure)
)

// Bandwidth comes from the rate of operations, since stock dapltest's byte counts wrap at 4 GiB.
func transactionFigures(cmd args.Command, output string) (Figures, error) {
	if strings.Contains(output, "cannot calculate stats") {
		return Figures{}, nil
	}
	rate := find(transactionRate, output)
	if rate == nil || rate[0] == 0 {
		return Figures{}, missing(cause.StageTransfer, "its statistics", output)
	}
	iterationsPerSecond := rate[0] / float64(len(cmd.AllOps())*cmd.Connections())
	return Figures{
		BitsPerSecond: int64(8 * iterationsPerSecond * float64(cmd.Memory())),
		Latency:       microseconds(1e6 / iterationsPerSecond),
	}, nil
}

func performanceFigures(cmd args.Command, output string) (Figures, error) {
	rate, latency := find(performanceRate, output), find(latencies, output)
	if rate == nil || latency == nil {
		return Figures{}, missing(cause.StageTransfer, "its statistics", output)
	}
	return Figures{
		BitsPerSecond: int64(8 * rate[0] * float64(cmd.Memory())),
		Latency:       microseconds(latency[0]),
		MaxLatency:    microseconds(latency[1]),
	}, nil
}

// find returns the figures in the first match. What follows the point is a count of hundredths,
// which mode P does not pad: its "1.5" is 1.05.
func find(line *regexp.Regexp, output string) (figures []float64) {
	match := line.FindStringSubmatch(output)
	for i := 1; i < len(match); i += 2 {
		whole, _ := strconv.ParseFloat(match[i], 64) // digits alone
		hundredths, _ := strconv.ParseFloat(match[i+1], 64)
		figures = append(figures, whole+hundredths/100)
	}
	return figures
}

func microseconds(n float64) time.Duration { return time.Duration(n*1e3 + 0.5) }
