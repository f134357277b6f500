package report

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func TestComparison(t *testing.T) {
	// ring pairs nodes a, b and c, both ways. A run goes at the rate of its slower end, in Gb/s.
	ring := func(device string, rates map[string]int64) *Report {
		r := &Report{}
		port := func(node string) v1alpha1.PortRef {
			return v1alpha1.PortRef{Node: node, Device: device, Port: 1, Slot: "0000:18:00.0-p1"}
		}
		for _, pair := range []string{"ab", "ba", "bc", "cb", "ca", "ac"} {
			client, server := pair[:1], pair[1:]
			r.Results = append(r.Results, v1alpha1.Result{
				Client: port(client), Server: port(server), Test: "bandwidth", Outcome: v1alpha1.OutcomePassed, BitsPerSecond: min(rates[client], rates[server]) * 1e9,
			})
		}
		return r
	}
	before := ring("mlx5_0", map[string]int64{"a": 390, "b": 390, "c": 390})
	busy := ring("mlx5_0", map[string]int64{"a": 90, "b": 90, "c": 90})
	for i := range busy.Results {
		busy.Results[i].ClientPort.Busy = true
	}
	software := ring("mlx5_0", map[string]int64{"a": 300, "b": 300, "c": 300})
	for i := range software.Results {
		software.Results[i].ClientPort.Software = true
	}
	withB := func(change func(*v1alpha1.Result)) *Report {
		r := &Report{Results: slices.Clone(before.Results)}
		for i, result := range r.Results {
			r.Results = append(r.Results, v1alpha1.Result{Client: result.Client, Server: result.Server, Test: "latency", Outcome: v1alpha1.OutcomePassed})
			if result.Client.Node == "b" || result.Server.Node == "b" {
				change(&r.Results[i])
			}
		}
		return r
	}
	dropsLarge := withB(func(r *v1alpha1.Result) { r.Outcome, r.BitsPerSecond = v1alpha1.OutcomeFailed, 0 })
	sendsSlowly := withB(func(r *v1alpha1.Result) {
		if r.Client.Node == "b" {
			r.BitsPerSecond = 100e9
		}
	})
	stillDead := &Report{}
	for _, r := range before.Results {
		if r.Client.Node == "b" || r.Server.Node == "b" {
			r.Outcome, r.BitsPerSecond = v1alpha1.OutcomeFailed, 0
			r.ClientPort.Partner, r.ServerPort.Partner = r.Client.Node != "b", r.Server.Node != "b"
			stillDead.Results = append(stillDead.Results, r)
		}
	}
	lost := &Report{Results: before.Results[4:], Findings: []v1alpha1.Finding{{Kind: v1alpha1.FindingPortMissing, Node: "b"}}}
	for name, c := range map[string]struct {
		after   *Report
		verdict Comparison
		want    string
	}{
		"noise and a new name":    {ring("mlx5_4", map[string]int64{"a": 380, "b": 395, "c": 385}), NoWorse, "NO WORSE: of 3 ports measured in both tests, 0 worse, 0 better and 3 the same"},
		"partners are spared":     {ring("mlx5_0", map[string]int64{"a": 390, "b": 200, "c": 390}), Worse, "1 worse, 0 better and 2 the same; 0 not compared. PORT CHANGE BEFORE AFTER b mlx5_0:1 worse 390 Gb/s 200 Gb/s"},
		"software varies":         {software, NoWorse, "0 worse"},
		"other traffic":           {busy, NotComparable, "0 worse, 0 better and 0 the same; 3 not compared. PORT CHANGE BEFORE AFTER a mlx5_0:1 - 390 Gb/s bandwidth not measured"},
		"partners of a dead port": {stillDead, Worse, "of 1 port measured in both tests, 1 worse"},
		"one test fails":          {dropsLarge, Worse, "1 worse, 0 better and 2 the same; 0 not compared. PORT CHANGE BEFORE AFTER b mlx5_0:1 worse 390 Gb/s fails bandwidth"},
		"one direction":           {sendsSlowly, Worse, "1 worse, 0 better and 2 the same; 0 not compared. PORT CHANGE BEFORE AFTER b mlx5_0:1 worse 390 Gb/s 100 Gb/s"},
		"a lost adapter":          {lost, Worse, "b mlx5_0:1 worse 390 Gb/s missing"},
		"a node left out":         {&Report{Results: lost.Results}, NoWorse, "b mlx5_0:1 - 390 Gb/s not tested"},
	} {
		var out strings.Builder
		verdict, err := c.after.WriteComparison(&out, before)
		if err != nil || verdict != c.verdict || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), c.want) {
			t.Errorf("%s: got %s, %v and\n%s", name, verdict, err, &out)
		}
	}
	if verdict, err := new(Report).WriteComparison(io.Discard, before); verdict != NotComparable || err != nil {
		t.Errorf("with nothing in common, got %s and %v", verdict, err)
	}
}

func TestHostMemoryDoesNotHideASlowerGPUPath(t *testing.T) {
	reaching := func(fromGPU int64) *Report {
		host := v1alpha1.Result{
			Client: v1alpha1.PortRef{Node: "a"}, Server: v1alpha1.PortRef{Node: "b"}, Test: "bandwidth", Outcome: v1alpha1.OutcomePassed, BitsPerSecond: 390e9,
		}
		gpu := host
		gpu.Memory, gpu.BitsPerSecond = v1alpha1.MemoryGPU, fromGPU
		return &Report{Results: []v1alpha1.Result{host, gpu}}
	}
	var out strings.Builder
	if verdict, err := reaching(100e9).WriteComparison(&out, reaching(380e9)); verdict != Worse || err != nil || !strings.Contains(out.String(), "a from GPU memory") {
		t.Errorf("got %s, %v and\n%s", verdict, err, &out)
	}
}
