package deviceplugin

import (
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/internal/testing/dashboardtest"
)

func TestTheDashboardShowsRealMetrics(t *testing.T) {
	tree := twoRails(t)
	for _, name := range []string{"counters/port_xmit_data", "counters/port_rcv_data", "counters/port_xmit_wait", "counters/link_downed", "hw_counters/out_of_buffer"} {
		tree.Write("sys/class/infiniband/mlx5_0/ports/1/"+name, "1")
	}
	plugin, err := New(Config{NodeName: "node-a", Root: tree.Root})
	must(t, err)
	plugin.holders.set(holders{asked: time.Now()})
	// The tests of schedules and of the monitor check the rest.
	dashboardtest.Check(t, plugin.Metrics(), func(query string) bool {
		return !strings.Contains(query, "kubedapl_schedule_") && !strings.Contains(query, "kubedapl_monitor_")
	})
}
