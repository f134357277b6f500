package perftest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/perftest"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// tableHeading is printed when the traffic begins.
const tableHeading = "#bytes"

var (
	// table matches the heading and the row, between which there may be warnings.
	table = regexp.MustCompile(`(?m)^(` + tableHeading + `.*)\n(?:\D.*\n)*(\d.*)$`)
	// column matches one name in the heading, as in "BW average[MB/sec]".
	column = regexp.MustCompile(`#\w+|tps average|[^ ][^[]*\[[^]]*]`)
)

// measurement reads the output of a client that has passed.
func measurement(command perftest.Command, output string) (runnerapi.Measurement, error) {
	figures := map[string]float64{}
	if found := table.FindStringSubmatch(output); found != nil {
		names, values := column.FindAllString(found[1], -1), strings.Fields(found[2])
		for i := range min(len(names), len(values)) {
			// The unit is 2^20 bytes, which older releases call MB.
			figures[strings.Replace(names[i], "[MB/", "[MiB/", 1)], _ = strconv.ParseFloat(values[i], 64)
		}
	}
	if iterations, printed := figures["#iterations"]; printed && iterations == 0 {
		return runnerapi.Measurement{}, &runnerapi.Failure{
			Stage: cause.StageTransfer, Cause: cause.Timeout, Message: fmt.Sprintf("%s completed no message in %s", command.Program(), command.Duration()),
		}
	}
	microseconds := func(name string) time.Duration { return time.Duration(figures[name+"[usec]"] * 1e3) }
	measured := runnerapi.Measurement{
		BitsPerSecond: int64(figures["BW average[MiB/sec]"] * (8 << 20)),
		Latency:       runnerapi.Latency{P50: microseconds("t_typical"), P99: microseconds("99% percentile"), Max: microseconds("t_max")},
	}
	if command.Duration() > 0 {
		measured.Latency.P50 = microseconds("t_avg")
	}
	if measured.BitsPerSecond <= 0 && measured.Latency.P50 <= 0 {
		return measured, runnerapi.OpenFailure(cause.Internal, fmt.Errorf("%s printed no figure that the runner can read; try the default image's release", command.Program()))
	}
	return measured, nil
}
