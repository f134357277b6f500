package diagnose

import (
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

func formatRate(bitsPerSecond float64) string { return display.Rate(int64(bitsPerSecond)) }

func formatLatency(nanoseconds int64) string { return display.Latency(nanoseconds) }

func plural(n int, noun string) string { return display.Plural(n, noun) }

func formatPort(port v1alpha1.PortRef) string {
	return fmt.Sprintf("%s %s:%d", port.Node, port.Device, port.Port)
}
