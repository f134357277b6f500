package monitor

import (
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/meshsim"
	"github.com/kubedapl/kubedapl/internal/testing/dashboardtest"
)

// e2e/sim runs the rest of this package against an API server, with the chart's rights.

func TestTheDashboardShowsRealMetrics(t *testing.T) {
	simulated := meshsim.NewMonitor(meshsim.Config{Nodes: 3, Rails: 1, Transport: v1alpha1.TransportIB})
	simulated.Run(time.Minute, nil)
	dashboardtest.Check(t, &monitor{mesh: *simulated.Mesh}, func(query string) bool { return strings.Contains(query, "kubedapl_monitor_") })
}
