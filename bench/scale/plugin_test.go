package scale

import (
	"fmt"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/kubelettest"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

const (
	// idleWindow holds one of each of the plugin's slowest chores: reading counters, and listing pods.
	idleWindow = 10 * time.Second
	// probeInterval is that of the chart's readiness probe.
	probeInterval = 5 * time.Second
)

// idlePlugin watches a device plugin on a node where nothing changes, and a pod holds each port.
type idlePlugin struct {
	plugin program

	memory, cpu, writes measure.Series
}

func newIdlePlugin(plugin program) *idlePlugin { return &idlePlugin{plugin: plugin} }

func (p *idlePlugin) experiment() experiment {
	return experiment{"device-plugin", p.run, []*measure.Series{&p.memory, &p.cpu, &p.writes}}
}

func (p *idlePlugin) rows() []measure.Row {
	return []measure.Row{
		{Name: "Device plugin: peak memory", Unit: "MiB", Ours: &p.memory, Target: measure.AtMost(40)},
		{Name: "Device plugin: idle CPU", Unit: "% of a core", Ours: &p.cpu, Target: measure.AtMost(0.5)},
		{Name: "Device plugin: idle API writes", Unit: "writes", Ours: &p.writes, Target: measure.AtMost(0)},
	}
}

func (p *idlePlugin) run(b *testing.B) {
	c, node := sim.Start(b), fakenode.ReadyNode("node")
	must(b, c.Create(b.Context(), &node))
	tree, kubelet := sysfstest.New(b), kubelettest.New(b)
	var pods []kubelettest.HeldDevice
	for i := range portsPerNode {
		slot := railSlot(i)
		tree.Add(sysfstest.Device{
			Name: fmt.Sprint("mlx5_", i), Parent: slot, Driver: "mlx5_core",
			Files: sysfstest.Files{"device/numa_node": fmt.Sprint(i / 4), fmt.Sprintf("device/net/ib%d/dev_port", i): "0"},
			Ports: []sysfstest.Files{sysfstest.IB().With(sysfstest.Files{
				"counters/link_downed": "0", "counters/symbol_error": "0", "counters/link_error_recovery": "0", "counters/local_link_integrity_errors": "0",
			})},
		})
		pods = append(pods, kubelettest.HeldDevice{Pod: fmt.Sprint("pod-", i), UID: fmt.Sprint("uid-", i), Resource: "kubedapl.io/ib", ID: slot + "-p1/0"})
	}
	kubelet.SetPods(pods...)

	plugin, probe := startPlugin(b, c, p.plugin, node.Name, tree, kubelet)
	kubelet.AwaitHealthy(map[string]int{"probe": 1, "soft": 1, "soft-all": 1, "ib": 8, "ib-x2": 4, "ib-x4": 2, "ib-x8": 1, "ib-all": 1})
	if c.Writes(b, sim.DevicePluginAccount) == 0 {
		b.Fatal("the plugin has published its node, but the audit log shows no write")
	}
	time.Sleep(idleWindow) // in which it asks for the pods ever less often

	for range plan.Runs {
		writes, cpu, start := c.Writes(b, sim.DevicePluginAccount), cpuTime(b, plugin), time.Now()
		for range idleWindow / probeInterval {
			must(b, probe())
			time.Sleep(probeInterval)
		}
		record(&p.cpu, "% of a core", 100*(cpuTime(b, plugin)-cpu).Seconds()/time.Since(start).Seconds())
		record(&p.writes, "API writes", float64(c.Writes(b, sim.DevicePluginAccount)-writes))
		record(&p.memory, "peak MiB", peakMiB(b, plugin))
	}
}

func railSlot(rail int) string { return fmt.Sprintf("0000:%02x:00.0", 0x10+rail) }

// startPlugin returns a node's device plugin once it is ready, and its readiness probe.
func startPlugin(
	b *testing.B, c *sim.Cluster, program program, node string, tree *sysfstest.Tree, kubelet *kubelettest.Kubelet,
) (plugin *sim.Process, probe func() error) {
	b.Helper()
	health := sim.FreeAddress(b).String()
	plugin = sim.StartProcess(b, c.As(b, sim.DevicePluginAccount, node), program(),
		"--node-name="+node, "--root="+tree.Root, "--kubelet-dir="+kubelet.Dir, "--health-address="+health)
	probe = func() error {
		_, err := fetch(b, "http://"+health+"/readyz")
		return err
	}
	testenv.Eventually(b, probe)
	return plugin, probe
}
