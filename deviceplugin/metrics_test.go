package deviceplugin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestMetricsLeaveOutWhatCannotBeRead(t *testing.T) {
	tree := twoRails(t)
	tree.SetState("mlx5_1", 1, "1: DOWN")
	for name, value := range map[string]string{
		"counters/port_xmit_data": "1000", "counters/port_rcv_data": "N/A (no PMA)", "counters/port_rcv_packets/unreadable": "",
		"counters/port_xmit_packets": "4294967295", "counters/link_downed": "0", "counters/symbol_error": "65535",
		"hw_counters/out_of_buffer": "7", "hw_counters/lifespan": "10", "../../node_guid": "0000:0000:0000:0000",
	} {
		tree.Write("sys/class/infiniband/mlx5_0/ports/1/"+name, value)
	}
	plugin, err := New(Config{NodeName: "node-a", Root: tree.Root})
	must(t, err)
	plugin.holders.set(holders{asked: time.Now(), list: []holder{
		{v1alpha1.Grant{PodUID: "a", Resource: "kubedapl.io/ib-all"}, []string{"all/0"}},
		{v1alpha1.Grant{PodUID: "b", Resource: "kubedapl.io/ib"}, []string{"0000:3b:00.0-p1/0"}},
		{v1alpha1.Grant{PodUID: "c", Resource: v1alpha1.ResourceProbe}, []string{"all/0"}},
	}})
	registry := prometheus.NewRegistry()
	must(t, registry.Register(plugin.Metrics()))
	families, err := registry.Gather()
	must(t, err)

	var got []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			// Labels are sorted, so the first is the counter if there is one, and else the device.
			got = append(got, fmt.Sprintf("%s %s %g", strings.TrimPrefix(family.GetName(), "kubedapl_port_"),
				metric.GetLabel()[0].GetValue(), metric.GetGauge().GetValue()+metric.GetCounter().GetValue()))
		}
	}
	must(t, differs([]string{
		"driver_counter_total out_of_buffer 7", "errors_total link_downed 0",
		"healthy mlx5_0 1", "healthy mlx5_1 0", "healthy soft 1", "holders mlx5_0 2", "holders mlx5_1 1", "holders soft 0",
		"rate_bits_per_second mlx5_0 4e+11", "transmit_bytes_total mlx5_0 4000", "warning mlx5_0 1",
	}, got))
}
