package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/fabric/simulate"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/report"
)

// maxTableNodes is the most nodes whose overview is a table.
const maxTableNodes = 32

// tested reports on a simulated fabric of eight rails, after damage has put its faults in.
func tested(config simulate.Config, damage func(*simulate.Fabric)) *report.Report {
	config.Rails, config.Noise, config.Spread = 8, 0.02, 0.01
	f := simulate.New(config, 1)
	damage(f)
	r := &report.Report{Name: "simulated", Pool: "roce", Results: f.Run(f.Plan(plan.Options{Peers: plan.DefaultPeers}))}
	if f.Nodes <= maxTableNodes { // with more, retests take long
		r.Results = f.Retest(r.Results).Results
	}
	r.Conclude()
	return r
}

func warn(r *report.Report, warning func(v1alpha1.PortRef) []v1alpha1.PortWarning) *report.Report {
	for i := range r.Results {
		r.Results[i].ClientPort.Warnings = warning(r.Results[i].Client)
	}
	return r
}

func onRail(f *simulate.Fabric, rail int) []v1alpha1.PortRef {
	return f.Select(func(_, _, r int) bool { return r == rail })
}

func healthy(*simulate.Fabric) {}

func badPorts(f *simulate.Fabric) {
	f.Break(simulate.InPort, simulate.Dead, 1, f.Port(2, 1))
	f.Break(simulate.InPort, simulate.NarrowPCIe, 0.5, f.Port(f.Nodes*3/4, 5))
}

func deadRail(f *simulate.Fabric) { f.Break(simulate.InRail, simulate.Dead, 1, onRail(f, 3)...) }

func slowRail(f *simulate.Fabric) { f.Break(simulate.InRail, simulate.Slow, 0.5, onRail(f, 3)...) }

func slowFabric(f *simulate.Fabric) {
	for rail := range f.Rails {
		f.Break(simulate.InRail, simulate.Slow, 0.4, onRail(f, rail)...)
	}
}

func narrowPCIe(nodes int) func(v1alpha1.PortRef) []v1alpha1.PortWarning {
	return func(port v1alpha1.PortRef) []v1alpha1.PortWarning {
		if port.Node == simulate.NodeName(nodes*3/4) && port.Device == "mlx5_5" {
			return []v1alpha1.PortWarning{{Reason: v1alpha1.WarningPCIeDowngraded, Message: "its PCIe link is Gen5 x8 instead of Gen5 x16; reseat the adapter"}}
		}
		return nil
	}
}

// cells reads the table of ports as rows of text, by node.
func cells(t *testing.T, r *report.Report) map[string][]string {
	t.Helper()
	_, table, _ := strings.Cut(render(t, r.WriteHTML), "</thead>")
	table, _, _ = strings.Cut(table, "</table>")
	rows := map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(table)) {
		row := regexp.MustCompile(`<td[^>]*>`).Split(regexp.MustCompile(`</?(tr|th|b)>|\n`).ReplaceAllString(line, ""), -1)
		rows[row[0]] = row[1:]
	}
	return rows
}

func TestWhatTheTableSaysOfAPort(t *testing.T) {
	// Each case is about rail 1 of node 2. Node 0 must look healthy in all.
	port := v1alpha1.PortRef{Node: "node-0002", Device: "mlx5_1", Port: 1}
	broken := func(defect simulate.Defect, cost float64) *report.Report {
		return tested(simulate.Config{Nodes: 8}, func(f *simulate.Fabric) { f.Break(simulate.InPort, defect, cost, port) })
	}
	edited := func(edit func(r *v1alpha1.Result, own, peer *v1alpha1.PortFacts)) *report.Report {
		r := tested(simulate.Config{Nodes: 8}, healthy)
		for i := range r.Results {
			if result := &r.Results[i]; result.Client == port {
				edit(result, &result.ClientPort, &result.ServerPort)
			} else if result.Server == port {
				edit(result, &result.ServerPort, &result.ClientPort)
			}
		}
		r.Conclude()
		return r
	}
	type facts = v1alpha1.PortFacts
	unjudged := broken(simulate.Slow, 0.5)
	unjudged.Findings = nil
	gpu := tested(simulate.Config{Nodes: 8}, healthy)
	for _, result := range gpu.Results {
		if result.Traffic == v1alpha1.TrafficLineRate {
			result.Test, result.Memory = "gpu", v1alpha1.MemoryGPU
			if result.Client == port || result.Server == port {
				result.BitsPerSecond /= 4
			}
			gpu.Results = append(gpu.Results, result)
		}
	}
	gpu.Conclude()
	for name, c := range map[string]struct {
		report *report.Report
		want   string
	}{
		"healthy":                    {tested(simulate.Config{Nodes: 8}, healthy), `9\d%`},
		"dead":                       {broken(simulate.Dead, 1), `× fails`},
		"failing in one role":        {broken(simulate.FailsAsServer, 1), `× 9\d%`},
		"missing":                    {broken(simulate.Missing, 1), `× missing`},
		"slow":                       {broken(simulate.Slow, 0.5), `▼ 4\d%`},
		"full at half the link rate": {broken(simulate.LowLinkRate, 0.5), `▼ 4\d%`},
		"slow in no stored finding":  {unjudged, `4\d%`},
		"slow from GPU memory":       {gpu, `• 9\d%`},
		"at the end of a bad path": {tested(simulate.Config{Nodes: 4}, func(f *simulate.Fabric) {
			f.Break(simulate.InPath, simulate.Dead, 1, port, f.Port(3, 1))
		}), `• 9\d%`},
		"busy":         {edited(func(r *v1alpha1.Result, own, _ *facts) { own.Busy, r.BitsPerSecond = true, r.BitsPerSecond/2 }), `busy`},
		"throttled":    {edited(func(r *v1alpha1.Result, own, _ *facts) { own.Throttled, r.BitsPerSecond = true, r.BitsPerSecond/2 }), `works`},
		"software":     {edited(func(_ *v1alpha1.Result, own, _ *facts) { own.Software = true }), `3\d\d Gb/s`},
		"unknown rate": {edited(func(_ *v1alpha1.Result, own, _ *facts) { own.LinkBitsPerSecond = 0 }), `3\d\d Gb/s`},
		"faster than its partners": {edited(func(_ *v1alpha1.Result, own, _ *facts) {
			own.Model, own.LinkBitsPerSecond, own.PCIe = "newer", 800e9, v1alpha1.PCIeFacts{}
		}), `3\d\d Gb/s`},
		"stopped by its set-up": {edited(func(r *v1alpha1.Result, _, _ *facts) {
			r.Outcome, r.Stage, r.Cause, r.BitsPerSecond = v1alpha1.OutcomeFailed, cause.StageOpen, cause.Memlock, 0
		}), `–`},
		"warned": {edited(func(_ *v1alpha1.Result, own, _ *facts) { own.Warnings = []v1alpha1.PortWarning{{Reason: "ZeroGUID"}} }), `9\d%!`},
	} {
		t.Run(name, func(t *testing.T) {
			rows := cells(t, c.report)
			if got := rows[port.Node][1]; !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
				t.Errorf("the port shows %q, want %s", got, c.want)
			}
			if row := strings.Join(rows["node-0000"], " "); !regexp.MustCompile(`^([89]\d% ?){8}$`).MatchString(row) {
				t.Errorf("a healthy node shows %s", row)
			}
		})
	}
}

func TestAFaultShowsOnTheFirstScreenInLightAndDark(t *testing.T) {
	const darkMode = "--blink-settings=preferredColorScheme=0"
	everyState := func(f *simulate.Fabric) {
		badPorts(f)
		slowRail(f)
		f.Break(simulate.InPath, simulate.Dead, 1, f.Port(0, 6), f.Port(2, 6))
	}
	rail := warn(tested(simulate.Config{Nodes: 8, OlderSlots: 0.2, Busy: 0.1}, everyState), narrowPCIe(8))
	for name, c := range map[string]struct {
		report *report.Report
		dark   bool
		banner string
	}{
		"rail, light":  {rail, false, "Rail 3 fault"},
		"rail, dark":   {rail, true, "Rail 3 fault"},
		"fabric, dark": {tested(simulate.Config{Nodes: maxTableNodes + 1}, slowFabric), true, "Fabric fault"},
	} {
		t.Run(name, func(t *testing.T) {
			var flags []string
			if c.dark {
				flags = append(flags, darkMode)
			}
			seen := inspect(t, c.report, flags...)
			if len(seen.Banners) != 1 || !strings.HasPrefix(seen.Banners[0], c.banner) || seen.Dark != c.dark || seen.Bottom > 900 {
				t.Errorf("banners %q in an overview that ends at %g; dark: %t", seen.Banners, seen.Bottom, seen.Dark)
			}
		})
	}
}

func TestOnePortAndOneRailShowAmong1000Nodes(t *testing.T) {
	r := tested(simulate.Config{Nodes: 1000}, func(f *simulate.Fabric) {
		f.Break(simulate.InPort, simulate.Dead, 1, f.Port(613, 1))
		deadRail(f)
	})
	seen := inspect(t, r)
	if len(seen.Strips) != 8 || !slices.Equal(seen.Banners, []string{"Rail 3 fault"}) || seen.Bottom > 900 {
		t.Fatalf("%d strips that end at %g, with banners %q", len(seen.Strips), seen.Bottom, seen.Banners)
	}
	port, rail := seen.Strips[1], seen.Strips[3]
	if !slices.Equal(port.Failed, []int{613}) || !strings.HasSuffix(port.Caption, "×node-0613") || len(port.Rings) != 1 || !strings.HasPrefix(port.Rings[0], "node-0613 mlx5_1:1") {
		t.Errorf("the dead port's strip is %+v", port)
	}
	if len(rail.Failed) != 1000 || len(rail.Rings) > 0 || len(seen.Strips[0].Failed) > 0 {
		t.Errorf("the dead rail has %d failed ports and %d rings, and a healthy one %d", len(rail.Failed), len(rail.Rings), len(seen.Strips[0].Failed))
	}
	if size := len(render(t, r.WriteHTML)); size > 384<<10 {
		t.Errorf("the page has %d bytes", size)
	}
}

func TestALongTableOpensWithTheWorstNode(t *testing.T) {
	// Every node has a dead port, and some have seven more that their slots hold to half of line rate.
	r := tested(simulate.Config{Nodes: 64, OlderSlots: 0.4}, func(f *simulate.Fabric) {
		deadRail(f)
		f.Break(simulate.InPort, simulate.Dead, 1, f.Port(50, 1))
	})
	_, table, _ := strings.Cut(render(t, r.WriteHTML), "</thead>\n")
	if !strings.HasPrefix(table, "<tr><th>node-0050<") {
		t.Errorf("it opens with %.40q", table)
	}
}

func TestThePageIsBoundedHoweverManyPortsAreInTrouble(t *testing.T) {
	const nodes = 20_000
	r := &report.Report{}
	for i := range nodes {
		port := func(node int) v1alpha1.PortRef {
			return v1alpha1.PortRef{Node: fmt.Sprint("node-", node), Device: fmt.Sprint("mlx5_", node%40), Port: 1}
		}
		result := v1alpha1.Result{Client: port(i), Server: port((i + 1) % nodes), Test: "read", Outcome: v1alpha1.OutcomeFailed}
		result.ClientPort.Warnings = []v1alpha1.PortWarning{{Reason: v1alpha1.WarningNoGPUDirect, Message: fmt.Sprint("on node ", i)}}
		r.Results = append(r.Results, result)
	}
	r.Results[nodes-1].ClientPort.Warnings = []v1alpha1.PortWarning{{Reason: v1alpha1.WarningZeroGUID, Message: "set the GUID"}}
	page := render(t, r.WriteHTML)
	if len(page) > 384<<10 {
		t.Errorf("the page has %d bytes", len(page))
	}
	for _, want := range []string{"the worst port of 13 nodes", "17952 more nodes", "19994 more ports", "<td>node-19999 mlx5_39:1</td><td>set the GUID<"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestAPageNeedsNoRunsFromHostMemory(t *testing.T) {
	gpu := tested(simulate.Config{Nodes: 4}, deadRail)
	for i := range gpu.Results {
		gpu.Results[i].Memory = v1alpha1.MemoryGPU
	}
	gpu.Conclude()
	for _, r := range []*report.Report{{Phase: v1alpha1.PhaseQueued}, gpu} {
		page := render(t, r.WriteHTML)
		if strings.Contains(page, `id="overview"`) || strings.Contains(page, "<figure>") != (r == gpu) {
			t.Errorf("a test that is %s has an overview, or the wrong heat maps", r.Phase)
		}
	}
}
