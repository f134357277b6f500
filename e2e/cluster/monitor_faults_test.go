//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// Each fault is on a port of its own, since one that has had a fault stays out for longer.
func TestMonitorNamesAndClears(t *testing.T) {
	clearVerdicts(t)
	switchOn(t, "monitor.enabled")
	newNamespace(t, privileged).startWorkload(t, lab.RoCE, cluster.Guests[0], cluster.Guests[2])
	awaitAllMonitored(t)

	dropSome, stopDropping := dropping("iifname eth1 numgen random mod 100 lt 2")
	dropLarge, _ := dropping("iifname eth2 meta length gt 1000")
	dropAll, _ := dropping("iifname eth2")
	for _, c := range []struct {
		name           string
		node           int
		script, repair string
		// length is zero for a fault that lasts until it is named.
		length  time.Duration
		summary string
	}{
		{"2% loss", 0, dropSome + "\ntc qdisc add dev eth1 root netem loss 2%", stopDropping + "\ntc qdisc del dev eth1 root", 0, "Port node1 rxe0:1 loses packets"},
		{"one-way loss", 2, "tc qdisc add dev eth1 root netem loss 3%", "tc qdisc del dev eth1 root", 0, "Port node3 rxe0:1 loses packets"},
		{"large packets dropped", 1, dropLarge, stopDropping, 0, "Port node2 siw0:1 drops large packets"},
		{"a 20 s outage", 0, dropAll, stopDropping, 20 * time.Second, "Port node1 siw0:1 fails with every partner"},
	} {
		t.Run(c.name, func(t *testing.T) {
			target, start := cluster.Guests[c.node], time.Now()
			t.Run("named", func(t *testing.T) {
				if c.length > 0 {
					onNode(t, target, fmt.Sprintf("%s\nsleep %.0f\n%s", c.script, c.length.Seconds(), c.repair))
				} else {
					tamper(t, target, c.script, c.repair)
				}
				awaitFault(t, start, c.summary)
			})
			repaired := time.Now()
			awaitAllMonitored(t)
			t.Logf("back in use %s after the repair", time.Since(repaired).Round(time.Second))
			wantFaultsSince(t, start, c.summary)
		})
	}
}

func TestMonitorBlamesNoHost(t *testing.T) {
	clearVerdicts(t)
	switchOn(t, "monitor.enabled")
	awaitAllMonitored(t)
	start, target := time.Now(), cluster.Guests[1]

	t.Run("an idle port's packets", func(t *testing.T) {
		const seconds = 20
		out, err := target.Exec(t.Context(), "sh", "-ec", fmt.Sprintf(`cd /sys/class/net
			count() { echo $(($(cat $1/statistics/rx_packets) + $(cat $1/statistics/tx_packets))); }
			a=$(count eth1) b=$(count eth2); sleep %d; echo $(($(count eth1) - a)) $(($(count eth2) - b))`, seconds))
		for i, field := range strings.Fields(out) {
			packets, _ := strconv.Atoi(field)
			if t.Logf("%s: %d packets a second, in and out", rails[i].Name, packets/seconds); packets == 0 || packets/seconds > 150 {
				t.Error("want 1 to 150")
			}
		}
		if err != nil {
			t.Error(err)
		}
	})
	t.Run("a DaplTest", func(t *testing.T) { newNamespace(t, privileged).daplRun(t, 0).wantPassed(t) })
	t.Run("a starved guest", func(t *testing.T) {
		onNode(t, target, `for i in 1 2 3 4 5 6 7 8; do timeout 60 nice -n -20 sh -c 'while :; do :; done' & done; wait`)
		for _, pause := range []time.Duration{300 * time.Millisecond, time.Second, 4 * time.Second} {
			for end := time.Now().Add(30 * time.Second); time.Now().Before(end); time.Sleep(pause) {
				if err := cluster.Pause(t.Context(), target, pause); err != nil {
					t.Fatal(err)
				}
			}
		}
		awaitAllMonitored(t)
	})
	t.Run("a rollout", func(t *testing.T) {
		system.kubectl(t, "rollout", "restart", "daemonset/kubedapl-monitor")
		system.kubectl(t, "rollout", "status", "daemonset/kubedapl-monitor")
	})
	t.Run("a killed operator", func(t *testing.T) { killOperators(t) })
	wantFaultsSince(t, start)

	t.Run("a fault outlasts its operator", func(t *testing.T) {
		const summary = "Port node3 siw0:1 fails with every partner"
		script, repair := dropping("iifname eth2")
		tamper(t, cluster.Guests[2], script, repair)
		awaitFault(t, time.Now(), summary)
		killOperators(t)
		wantFaultsSince(t, time.Now(), summary)
		wantFaultsSince(t, start, summary)
	})
	awaitAllMonitored(t)
}

// killOperators sends SIGKILL to both, and returns once a new leader has had probes from all ports.
func killOperators(t *testing.T) {
	t.Helper()
	for _, g := range cluster.Guests {
		onNode(t, g, `for p in /proc/[0-9]*; do if [ "$(cat $p/comm 2>&1)" = dapl-operator ]; then kill -KILL ${p#/proc/}; fi; done`)
	}
	killed := time.Now()
	eventually(t, "a new leader to have probed all ports", func(ctx context.Context) error {
		pool, err := get[v1alpha1.RDMAPool](ctx, "rdmapool", lab.RoCE.Name)
		if s := pool.Status; err == nil && (s.HeartbeatTime.Time.Before(killed) || s.ProbedPorts != s.Ports) {
			err = fmt.Errorf("the pool has %+v", s)
		}
		return err
	})
}

func TestANewNodeIsGatedUntilItPasses(t *testing.T) {
	clearVerdicts(t)
	switchOn(t, "nodeHealth.gate")
	target, operator := cluster.Guests[2], namespace("kubedapl")
	undo(t, func(ctx context.Context) error {
		_, err := cluster.Kubectl(ctx, "", "taint", "nodes", "--all", "--overwrite", "nvidia.com/gpu=present:NoSchedule")
		return err
	})
	undo(t, func(ctx context.Context) error { return target.SetForwarding(ctx, lab.RoCE, true) })
	operator.kubectl(t, "drain", target.Name, "--ignore-daemonsets", "--delete-emptydir-data", "--force")
	operator.kubectl(t, "delete", "node", target.Name)
	if err := target.SetForwarding(t.Context(), lab.RoCE, false); err != nil {
		t.Fatal(err)
	}
	if err := cluster.Reboot(t.Context(), target); err != nil { // its kubelet registers again
		t.Fatal(err)
	}

	wantText(t, awaitNode(t, target, corev1.ConditionFalse, v1alpha1.TaintUntested).Message, "Port node3 rxe0:1 fails with every partner")
	for _, old := range cluster.Guests[:2] {
		if taints := operator.kubectl(t, "get", "node", old.Name, "--output=jsonpath={.spec.taints}"); strings.Contains(taints, v1alpha1.Group) {
			t.Errorf("%s, which is not new, has the taints %s", old.Name, taints)
		}
	}
	if err := target.SetForwarding(t.Context(), lab.RoCE, true); err != nil {
		t.Fatal(err)
	}
	awaitNode(t, target, corev1.ConditionTrue)
	t.Log(operator.kubectl(t, "get", "dapltests", "--selector="+v1alpha1.LabelGate, "--output=wide"))
	operator.kubectl(t, "delete", "dapltests", "--selector="+v1alpha1.LabelGate)
}
