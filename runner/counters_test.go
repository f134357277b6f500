package runner

import (
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func TestWatchReportsErrorsThatRoseAndALinkThatWasDown(t *testing.T) {
	files := fstest.MapFS{}
	history := map[string][2]string{
		"state":                           {"1: DOWN", "4: ACTIVE"},
		"counters/symbol_error":           {"5", "12"},
		"counters/link_downed":            {"2", "2"},
		"counters/port_rcv_errors":        {"9", "0"},
		"counters/port_xmit_discards":     {"N/A (no PMA)", "4"},
		"counters/port_xmit_data":         {"0", "1000"},
		"hw_counters/packet_seq_err":      {"0", "3"},
		"hw_counters/ack_deferred":        {"0", "205"},
		"hw_counters/req_cqe_flush_error": {"0", "16"},
	}
	goTo := func(moment int) {
		for name, values := range history {
			files["mlx5_0/ports/2/"+name] = &fstest.MapFile{Data: []byte(values[moment] + "\n")}
		}
	}
	adapter := runnerapi.Adapter{Device: "mlx5_0", Port: 2}
	goTo(0)
	report := sysfs{files}.watch(adapter)
	goTo(1)
	want := runnerapi.PortReport{State: "DOWN", Errors: map[string]int64{"symbol_error": 7, "packet_seq_err": 3}}
	if got := report(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, quiet := range []runnerapi.Adapter{adapter, {Device: "soft", Port: 1}} {
		if got := (sysfs{files}).watch(quiet)(); got.State != "" || got.Errors != nil {
			t.Errorf("%s: got %+v, want nothing", quiet.Device, got)
		}
	}
}
