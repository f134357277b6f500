package scale

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// probingAgents watches real agents that each probe three others from eight ports. The ports are soft, so the
// agents also do what adapters and their firmware would: answer probes, and move each packet.
type probingAgents struct {
	dapltest program

	cpu, memory measure.Series
}

func (a *probingAgents) experiment() experiment {
	return experiment{"agent", a.run, []*measure.Series{&a.cpu, &a.memory}}
}

func (a *probingAgents) rows() []measure.Row {
	return []measure.Row{
		{Name: "Monitor's agent, 8 soft ports: CPU", Unit: "% of a core", Ours: &a.cpu, Target: measure.AtMost(1)},
		{Name: "Monitor's agent, 8 soft ports: peak memory", Unit: "MiB", Ours: &a.memory, Target: measure.AtMost(40)},
	}
}

type agent struct {
	*sim.Process

	conn       *runnerapi.Conn
	assignment monitorapi.Assignment
	endpoints  map[string]monitorapi.Endpoint
}

func startAgent(b *testing.B, program string, number int) *agent {
	operator, file, address := runnerapi.NewIdentity(), filepath.Join(b.TempDir(), "key"), sim.FreeAddress(b)
	must(b, os.WriteFile(file, []byte(operator.Public().Encode()), 0o600))
	a := &agent{endpoints: map[string]monitorapi.Endpoint{}, Process: sim.StartProcess(b, &rest.Config{}, "env", "GOMAXPROCS=1", program, "monitor",
		"--address="+address.Addr().String(), fmt.Sprint("--port=", address.Port()), "--operator-key-file="+file, "--token-file="+file)}
	dialer, err := runnerapi.NewDialer(operator)
	must(b, err)
	testenv.Eventually(b, func() (err error) {
		a.conn, err = dialer.Connect(b.Context(), address, func(runnerapi.Credentials) error { return nil })
		return err
	})
	for rail := range portsPerNode {
		a.assignment.Ports = append(a.assignment.Ports, monitorapi.Port{Settings: monitorapi.Settings{
			Slot: railSlot(rail), IAParams: fmt.Sprintf("127.0.%d.%d 0 transport=soft", rail+1, number+1), LateAfter: 180 * time.Millisecond, Lifetime: 30 * time.Second,
		}})
	}
	testenv.Eventually(b, func() error {
		for _, port := range a.call(b, &a.assignment).Ports {
			if a.endpoints[port.Slot] = port.Endpoint; !port.Endpoint.Address.IsValid() {
				return fmt.Errorf("a port is not open: %+v", port)
			}
		}
		return nil
	})
	return a
}

func (a *agent) call(b *testing.B, assignment *monitorapi.Assignment) (report monitorapi.Report) {
	must(b, a.conn.SetReadDeadline(time.Now().Add(time.Minute)))
	must(b, a.conn.Send(monitorapi.Request{Assign: assignment, Report: true}))
	must(b, a.conn.Receive(&report))
	return report
}

func (a *probingAgents) run(b *testing.B) {
	const peers, rounds = 3, 6
	agents := make([]*agent, peers+1)
	for i := range agents {
		agents[i] = startAgent(b, a.dapltest(), i)
	}
	for i, each := range agents {
		for rail := range each.assignment.Ports {
			port := &each.assignment.Ports[rail]
			for step := range peers {
				peer := agents[(i+1+step)%len(agents)].endpoints[port.Slot]
				port.Flows = append(port.Flows, monitorapi.Flow{ID: uint32(2 * step), Peer: peer, Bytes: 8}, monitorapi.Flow{ID: uint32(2*step + 1), Peer: peer, Bytes: 4096})
			}
		}
		each.call(b, &each.assignment)
	}
	time.Sleep(monitorapi.Round)
	watched := agents[0]
	for range plan.Runs {
		watched.call(b, nil)
		cpu, start, answered := cpuTime(b, watched.Process), time.Now(), 0
		for range rounds {
			time.Sleep(monitorapi.Round)
			for _, port := range watched.call(b, nil).Ports {
				for _, flow := range port.Flows {
					answered += int(flow.Answered)
				}
			}
		}
		if due := 2 * peers * portsPerNode * int(rounds*monitorapi.Round/monitorapi.ProbeInterval); answered < due*95/100 {
			b.Fatalf("%d of %d probes were answered", answered, due)
		}
		record(&a.cpu, "% of a core", 100*(cpuTime(b, watched.Process)-cpu).Seconds()/time.Since(start).Seconds())
		record(&a.memory, "peak MiB", peakMiB(b, watched.Process))
	}
}
