//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// dropping returns scripts that add and remove an nftables rule on what a guest receives.
func dropping(match string) (script, repair string) {
	return fmt.Sprintf(`nft 'table ip lab { chain in { type filter hook input priority 0; %s drop; }; }'`, match), "nft delete table ip lab"
}

// Each fault is found with default settings, and alone. The log compares its time with a healthy test's.
func TestVerdictsByDefault(t *testing.T) {
	target := cluster.Guests[1]
	timed := func(t *testing.T, status int, args ...string) (record, time.Duration) {
		t.Helper()
		clearVerdicts(t)
		start := time.Now()
		r := newNamespace(t, privileged).daplRun(t, status, args...)
		return r, time.Since(start).Round(time.Second)
	}
	var healthy time.Duration
	t.Run("healthy", func(t *testing.T) {
		var r record
		r, healthy = timed(t, 0)
		r.wantPassed(t)
	})

	address := target.Addr(lab.RoCE) + "/24 dev eth1"
	dropLarge, stopDropping := dropping("iifname eth1 meta length gt 1000")
	dropSome, _ := dropping("iifname eth1 numgen random mod 100 lt 2")
	dropAll, _ := dropping("iifname eth1")
	dropTCP, _ := dropping("iifname != lo tcp dport 61900")
	for _, c := range []struct {
		name, script, repair string
		args                 []string
		phase, nodePhase     v1alpha1.Phase
		kind                 v1alpha1.FindingKind
		cause                cause.Cause
		summary              string
	}{
		{
			"address removed", "ip address del " + address, "ip address add " + address, nil,
			v1alpha1.PhaseFailed, v1alpha1.PhaseIncomplete, v1alpha1.FindingSetup, cause.NoAddress, "There is no IP address to connect with on node2 rxe0:1",
		},
		{
			"2% loss", dropSome + "\ntc qdisc add dev eth1 root netem loss 2%", stopDropping + "\ntc qdisc del dev eth1 root", nil,
			v1alpha1.PhaseFailed, v1alpha1.PhaseFailed, v1alpha1.FindingPortFault, cause.PacketLoss, "Port node2 rxe0:1 loses packets",
		},
		{
			"large packets dropped", dropLarge, stopDropping, nil,
			v1alpha1.PhaseFailed, v1alpha1.PhaseFailed, v1alpha1.FindingPortFault, cause.LargePacketsDropped, "Port node2 rxe0:1 drops large packets",
		},
		{
			"a named node loses everything", dropAll, stopDropping, []string{"--node=node2"},
			v1alpha1.PhaseFailed, v1alpha1.PhaseFailed, v1alpha1.FindingPortFault, "", "Port node2 rxe0:1 fails with every partner",
		},
		{
			"TCP blocked", dropTCP, stopDropping, nil,
			v1alpha1.PhaseIncomplete, v1alpha1.PhaseIncomplete, v1alpha1.FindingSetup, cause.PodNetwork, "TCP to the runner is blocked on node2",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			tamper(t, target, c.script, c.repair)
			r, took := timed(t, 1, c.args...)
			if finding := r.wantFinding(t, c.phase, c.kind, c.summary); finding.Cause != c.cause {
				t.Errorf("got cause %q, want %q", finding.Cause, c.cause)
			}
			r.wantVerdicts(t, target, c.nodePhase)
			t.Logf("took %s, %.1f times a healthy test's %s", took, took.Seconds()/healthy.Seconds(), healthy)
		})
	}
}

func TestACordonedNodePassesByName(t *testing.T) {
	clearVerdicts(t)
	ns := newNamespace(t, privileged)
	ns.kubectl(t, "cordon", "node3")
	undo(t, func(ctx context.Context) error {
		_, err := cluster.Kubectl(ctx, "", "uncordon", "node3")
		return err
	})
	r := ns.daplRun(t, 0, "--node=node3")
	wantText(t, r.Status.Summary, "12 of 12 runs passed on 1 node and its partners")
	r.wantVerdicts(t, cluster.Guests[2], v1alpha1.PhasePassed)
}

func TestAThrottledRunnerIsSetup(t *testing.T) {
	r := newNamespace(t, privileged).runDaplTest(t, "{pool: roce, peers: 1, runner: {resources: {limits: {cpu: 200m}}}}")
	if s := r.Status; s.Phase != v1alpha1.PhaseIncomplete || len(s.Findings) != 1 || s.Findings[0].Cause != cause.Throttled {
		t.Errorf("got %s with findings %+v", s.Phase, s.Findings)
	}
}

func TestATestUsesItsPoolsTrafficClass(t *testing.T) {
	setRoCEParams(t, "tos=106")
	ns := newNamespace(t, privileged)
	p := ns.newPod(t, cluster.Guests[0], lab.RoCE.Name, "auto")
	ns.awaitPods(t)
	wantText(t, p.exec(t, "env"), "NCCL_IB_TC=106\n", "UCX_IB_TRAFFIC_CLASS=106\n", "DAPL_CM_TOS=106\n")

	const packets = 200
	// Only full packets are the test's data. The connection manager's own are small.
	capture, err := cluster.Guests[0].Start(t.Context(), lab.Command{
		Args: strings.Fields(fmt.Sprintf("timeout 300 tcpdump -i eth1 -n -v -c %d udp port 4791 and greater 1000", packets)),
	})
	if err != nil {
		t.Fatal(err)
	}
	ns.daplRun(t, 0).wantPassed(t)
	if err := capture.Wait(); err != nil {
		t.Fatal(err, capture.Output())
	}
	if got := strings.Count(capture.Output(), "(tos 0x6a,"); got != packets {
		t.Errorf("%d of %d packets have tos 0x6a:\n%.500s", got, packets, capture.Output())
	}
}

func TestAPortIsBusyByItsTrafficNotItsHolder(t *testing.T) {
	ns := newNamespace(t, privileged)
	server, client := ns.newPod(t, cluster.Guests[0], "roce", "go"), ns.newPod(t, cluster.Guests[1], "roce", "go")
	ns.awaitPods(t)
	ns.daplRun(t, 0).wantPassed(t)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { _, _ = ns.try(ctx, "", "exec", server.name, "--", "dapltest", "-T", "S", "-D", "dapl0") }()
	go func() {
		job := "until dapltest -T P -D dapl0 -s " + server.node.Addr(lab.RoCE) + " -p 4 --duration 10m RR 16384; do sleep 1; done"
		_, _ = ns.try(ctx, "", "exec", client.name, "--", "sh", "-c", job)
	}()
	onNode(t, server.node, `sent() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }
		enough=$(($(sent) + 2000)); until [ "$(sent)" -gt $enough ]; do sleep 1; done`)
	r := newNamespace(t, privileged).daplRun(t, 1)
	if s := r.Status; s.Phase != v1alpha1.PhaseIncomplete || len(s.Findings) > 0 || s.Failed+s.Slow > 0 {
		t.Errorf("got %s with %+v and findings %+v", s.Phase, s.Counts, s.Findings)
	}
	wantText(t, r.Status.Summary, "ports was not judged, as they or their partners were busy")
	ns.kubectl(t, "delete", "pods", server.name, client.name)
}

// setRoCEParams gives pool roce its params until the test ends, and waits until every node has them.
func setRoCEParams(t *testing.T, params string) {
	t.Helper()
	setPools := func(ctx context.Context, pools, params string) error {
		if err := setValues(ctx, "--set-json=pools="+pools); err != nil {
			return err
		}
		for _, g := range cluster.Guests {
			if err := lab.Poll(ctx, waitTimeout, g.Name+" to have params "+params, func(ctx context.Context) error {
				port, err := getPort(ctx, g, lab.RoCE)
				if err == nil && port.Params != params {
					err = fmt.Errorf("it has %q", port.Params)
				}
				return err
			}); err != nil {
				return err
			}
		}
		return nil
	}
	undo(t, func(ctx context.Context) error { return setPools(ctx, "[]", "") })
	if err := setPools(t.Context(), fmt.Sprintf(`[{"name": "roce", "params": %q}]`, params), params); err != nil {
		t.Fatal(err)
	}
}
