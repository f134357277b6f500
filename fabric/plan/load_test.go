package plan

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func perftestTest(name, args string) v1alpha1.Test {
	return v1alpha1.Test{Name: name, Tool: v1alpha1.ToolPerftest, Args: args}
}

func TestLoadOfPerftest(t *testing.T) {
	const full, large, small = v1alpha1.TrafficLineRate, v1alpha1.TrafficLarge, v1alpha1.TrafficSmall
	for args, want := range map[string]Load{
		"ib_write_bw -q 4 -D 4":            {Traffic: full, Time: 4 * time.Second},
		"ib_write_bw -q 2 -D 3 -f 1":       {Traffic: full, Time: 3 * time.Second},
		"ib_write_bw -q 4 -D 4 --use_cuda": {Traffic: full, Time: 4 * time.Second, Memory: v1alpha1.MemoryGPU},
		"ib_write_bw -q 4 -D 3":            {Traffic: large, Time: 3 * time.Second}, // no margin to warm up in
		"ib_write_bw -s 1M -D 4":           {Traffic: large, Time: 4 * time.Second}, // one path
		"ib_write_bw -q 4 -D 4 -t 8":       {Traffic: large, Time: 4 * time.Second},
		"ib_write_bw -q 4 -D 4 -m 256":     {Traffic: large, Time: 4 * time.Second},
		"ib_read_bw -q 4 -D 4":             {Traffic: large, Time: 4 * time.Second},
		"ib_write_bw -s 64":                {Traffic: small},
		"ib_send_lat":                      {Traffic: small, Light: true},
		"ib_send_lat -s 1M":                {Traffic: large},
	} {
		if got, err := LoadOf(perftestTest("a", args)); got != want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", args, got, err, want)
		}
	}
}

func TestEachGPUTestFollowsOneFromHostMemory(t *testing.T) {
	bandwidth, latency := perftestTest("bw", "ib_write_bw --use_cuda -q 4 -D 4 --use_cuda_dmabuf"), perftestTest("lat", "ib_read_lat --use_cuda=1")
	ours := v1alpha1.Test{Name: "small", Args: "-T P -p 1 RR 4"}
	larger := perftestTest("larger", "ib_write_bw --use_cuda -q 4 -D 4 -s 1M")
	want := []v1alpha1.Test{ours, perftestTest("bw/host", "ib_write_bw -q 4 -D 4"), perftestTest("lat/host", "ib_read_lat"), bandwidth, larger, latency}
	if diff := cmp.Diff(want, WithHostMemory([]v1alpha1.Test{bandwidth, larger, latency, ours})); diff != "" {
		t.Error(diff)
	}
}
