package scale

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/fabric/meshsim"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// monitoredCluster watches the operator while it monitors simulated nodes, whose fabric loses one packet in 100,000.
type monitoredCluster struct {
	operator program

	cpu, troubledCPU, writes, memory, silent, lossy measure.Series
}

func (m *monitoredCluster) experiment() experiment {
	return experiment{"monitor", m.run, []*measure.Series{&m.cpu, &m.troubledCPU, &m.writes, &m.memory, &m.silent, &m.lossy}}
}

func (m *monitoredCluster) rows() []measure.Row {
	const name = "Monitor, 1,000 nodes: "
	return []measure.Row{
		{Name: name + "operator's CPU", Unit: "% of a core", Ours: &m.cpu, Target: measure.AtMost(25)},
		{Name: name + "the same while it locates faults", Unit: "% of a core", Ours: &m.troubledCPU, Target: measure.AtMost(25)},
		{Name: name + "operator's peak memory", Unit: "MiB", Ours: &m.memory},
		{Name: name + "API writes in 30 s", Unit: "writes", Ours: &m.writes, Target: measure.AtMost(1)},
		{Name: name + "a silent port named", Unit: "s", Ours: &m.silent, Target: measure.AtMost(30)},
		{Name: name + "1% loss named", Unit: "s", Ours: &m.lossy, Target: measure.AtMost(120)},
	}
}

func (m *monitoredCluster) run(b *testing.B) {
	c := sim.Start(b, "monitor.enabled=true")
	agents := fakenode.StartAgents(b, c, sim.Namespace, meshsim.Config{Nodes: manyNodes, Rails: portsPerNode, Transport: v1alpha1.TransportRoCE, Background: 1e-5})
	operator := startOperator(b, c, m.operator)
	testenv.Eventually(b, func() error {
		before := c.Writes(b, sim.OperatorAccount)
		time.Sleep(10 * time.Second)
		if writes := c.Writes(b, sim.OperatorAccount); writes > before || !hasState(b, c, manyNodes, 0, v1alpha1.MonitorHealthy) {
			return fmt.Errorf("the operator is still starting, after %d writes", writes)
		}
		return nil
	})
	percent := func(cpu time.Duration, start time.Time) float64 {
		return 100 * (cpuTime(b, operator.Process) - cpu).Seconds() / time.Since(start).Seconds()
	}
	for run := range plan.Runs {
		writes, cpu, start := c.Writes(b, sim.OperatorAccount), cpuTime(b, operator.Process), time.Now()
		time.Sleep(30 * time.Second)
		record(&m.cpu, "% of a core", percent(cpu, start))
		record(&m.writes, "API writes", float64(c.Writes(b, sim.OperatorAccount)-writes))

		silent, lossy := 2*run+1, 2*run+2
		cpu, start = cpuTime(b, operator.Process), time.Now()
		agents.Do(func(fabric *meshsim.Cluster) {
			fabric.Hosts[silent-1].Ports[0].Break(meshsim.Silent, meshsim.Forever)
			fabric.Hosts[lossy-1].Ports[1].Break(meshsim.PortFault{Receiving: 0.01, Sending: 0.01}, meshsim.Forever)
		})
		for rail, series := range []*measure.Series{&m.silent, &m.lossy} {
			for !hasState(b, c, silent+rail, rail, v1alpha1.MonitorFaulty) && time.Since(start) < 10*time.Minute {
				time.Sleep(250 * time.Millisecond)
			}
			record(series, "seconds to a fault", time.Since(start).Seconds())
		}
		record(&m.troubledCPU, "% of a core with faults", percent(cpu, start))
		record(&m.memory, "peak MiB", peakMiB(b, operator.Process))
		time.Sleep(10 * time.Second) // in which the last port is withheld
	}
}

func hasState(b *testing.B, c *sim.Cluster, number, rail int, state v1alpha1.MonitorState) bool {
	var node v1alpha1.RDMANode
	must(b, c.Get(b.Context(), client.ObjectKey{Name: fmt.Sprint("n", number)}, &node))
	return node.Status.Monitored(node.Status.Ports[rail]).State == state
}
