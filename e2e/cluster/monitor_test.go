//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

func setValues(ctx context.Context, values ...string) error {
	args := []string{"upgrade", "kubedapl", "charts/kubedapl", "--namespace=kubedapl", "--reuse-values", "--wait", "--timeout=" + waitTimeout.String()}
	if out, err := cluster.Command(ctx, "helm", append(args, values...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("set %s: %w\n%s", values, err, out)
	}
	return nil
}

// switchOn sets some of the chart's values to true until the test ends.
func switchOn(t *testing.T, values ...string) {
	t.Helper()
	to := func(value string) string { return "--set=" + strings.Join(values, "="+value+",") + "=" + value }
	undo(t, func(ctx context.Context) error { return setValues(ctx, to("false")) })
	if err := setValues(t.Context(), to("true")); err != nil {
		t.Fatal(err)
	}
}

// dapl runs the plugin, and returns its output and exit status.
func dapl(ctx context.Context, args ...string) (string, int) {
	command := cluster.Command(ctx, "bin/kubectl-dapl", args...)
	out, _ := command.CombinedOutput()
	return string(out), command.ProcessState.ExitCode()
}

// awaitAllMonitored waits until the monitor finds every port healthy, and all are back in use.
func awaitAllMonitored(t *testing.T) {
	t.Helper()
	eventually(t, "the monitor to find all ports healthy", func(ctx context.Context) error {
		nodes, err := get[v1alpha1.RDMANodeList](ctx, "rdmanodes")
		for _, node := range nodes.Items {
			for _, port := range node.Status.Ports {
				if seen := node.Status.Monitored(port); port.OnFabric() && (seen.State != v1alpha1.MonitorHealthy || !port.Healthy) {
					return fmt.Errorf("%s %s has %+v and the reason %q", node.Name, port.Name(), seen, port.Reason)
				}
			}
		}
		return err
	})
}

// faultsSince returns the summaries of the faults that the monitor has open, or has opened since a time.
func faultsSince(ctx context.Context, since time.Time) ([]string, error) {
	var summaries []string
	nodes, err := get[v1alpha1.RDMANodeList](ctx, "rdmanodes")
	if err != nil {
		return nil, err
	}
	for _, node := range nodes.Items {
		for _, history := range node.Status.History {
			for _, fault := range history.Faults {
				if fault.Test == "" && (fault.End == nil || fault.Start.After(since)) {
					summaries = append(summaries, fault.Summary)
				}
			}
		}
	}
	pools, err := get[v1alpha1.RDMAPoolList](ctx, "rdmapools")
	for _, pool := range pools.Items {
		for _, fault := range pool.Status.Faults {
			summaries = append(summaries, fault.Summary)
		}
	}
	return summaries, err
}

func wantFaultsSince(t *testing.T, since time.Time, want ...string) {
	t.Helper()
	if got, err := faultsSince(t.Context(), since); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got faults %q (%v), want %q", got, err, want)
	}
}

// awaitFault waits for the first fault since a time, which must be the only one.
func awaitFault(t *testing.T, since time.Time, summary string) {
	t.Helper()
	eventually(t, "a fault", func(ctx context.Context) error {
		faults, err := faultsSince(ctx, since)
		if err == nil && len(faults) == 0 {
			err = fmt.Errorf("none says %q", summary)
		}
		return err
	})
	t.Logf("%q after %s", summary, time.Since(since).Round(time.Second))
	wantFaultsSince(t, since, summary)
}

// awaitNode waits for a Node's condition, and for our taints to be just those given.
func awaitNode(t *testing.T, g *lab.Guest, healthy corev1.ConditionStatus, taints ...string) (condition corev1.NodeCondition) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s to be RDMAHealthy=%s with the taints %q", g.Name, healthy, taints), func(ctx context.Context) error {
		node, err := get[corev1.Node](ctx, "node", g.Name)
		if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == v1alpha1.NodeRDMAHealthy }); i >= 0 {
			condition = node.Status.Conditions[i]
		}
		var ours []string
		for _, taint := range node.Spec.Taints {
			if strings.HasPrefix(taint.Key, v1alpha1.Group) {
				ours = append(ours, taint.Key)
			}
		}
		if err == nil && (condition.Status != healthy || !slices.Equal(ours, taints)) {
			err = fmt.Errorf("it has %+v and %q", condition, ours)
		}
		return err
	})
	return condition
}

// startWorkload keeps a job reading over a rail from one node to another, and returns its server's pod.
func (ns namespace) startWorkload(t *testing.T, rail lab.Rail, from, to *lab.Guest) pod {
	t.Helper()
	server, client := ns.newPod(t, from, rail.Name, "go"), ns.newPod(t, to, rail.Name, "go")
	ns.awaitPods(t)
	job := "while :; do dapltest -T P -D dapl0 -s " + from.Addr(rail) + " -p 4 --duration 2s RR 16384; sleep 2; done"
	background(t, cluster.Command(t.Context(), "kubectl", ns.flag(), "exec", server.name, "--", "dapltest", "-T", "S", "-D", "dapl0"))
	background(t, cluster.Command(t.Context(), "kubectl", ns.flag(), "exec", client.name, "--", "sh", "-c", job))
	return server
}

func TestMonitorKeepsWorkOffASilentPort(t *testing.T) {
	clearVerdicts(t)
	switchOn(t, "monitor.enabled", "nodeHealth.taint")
	ns, target := newNamespace(t, privileged), cluster.Guests[1]
	scraper := startPrometheus(t)
	holder := ns.startWorkload(t, lab.RoCE, target, cluster.Guests[0])
	awaitAllMonitored(t)
	awaitNode(t, target, corev1.ConditionTrue)
	if out, status := dapl(t.Context(), "status"); status != 0 || !strings.HasPrefix(out, "HEALTHY: ") {
		t.Errorf("status is %d:\n%s", status, out)
	}

	const summary = "Port node2 rxe0:1 fails with every partner"
	undo(t, func(ctx context.Context) error { return target.SetForwarding(ctx, lab.RoCE, true) })
	start := time.Now()
	if err := target.SetForwarding(t.Context(), lab.RoCE, false); err != nil {
		t.Fatal(err)
	}
	awaitFault(t, start, summary)
	wantText(t, awaitNode(t, target, corev1.ConditionFalse, v1alpha1.TaintUnhealthy).Message, summary)
	awaitAllocatable(t, target, "kubedapl.io/roce", 0)
	ns.awaitEvent(t, holder.name, "RDMAPortFaulty")
	out, status := dapl(t.Context(), "status")
	if t.Log(out); status != 1 {
		t.Errorf("status is %d", status)
	}
	wantText(t, out, summary, "withheld")
	scraper.await(t, `ALERTS{alertname="RDMAPortFaulty", alertstate="firing", node="node2", device="rxe0"}`, true)
	scraper.queryDashboard(t, func(query string) bool { return strings.Contains(query, "_monitor_") })

	// This Job tolerates every taint and wants its pods apart, so only the port keeps them off the node.
	ns.apply(t, `apiVersion: batch/v1
kind: Job
metadata: {name: job}
spec:
  parallelism: 3
  template:
    metadata: {labels: {job: job}, annotations: {kubedapl.io/rdma: "1", kubedapl.io/pool: roce}}
    spec:
      restartPolicy: Never
      hostNetwork: true
      terminationGracePeriodSeconds: 0
      tolerations: [{operator: Exists}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {job: job}}}]
      containers: [{name: main, `+sleeper+`}]`)
	eventually(t, "the Job's pods to be placed", func(ctx context.Context) error {
		out, err := ns.try(ctx, "", "get", "pods", "--selector=job=job", "--output=jsonpath={.items[*].spec.nodeName}")
		if nodes := strings.Fields(out); slices.Contains(nodes, target.Name) {
			return lab.Permanent(fmt.Errorf("they are on %s", nodes))
		} else if err == nil && len(nodes) < 3 {
			err = fmt.Errorf("they are on %s", nodes)
		}
		return err
	})

	if err := target.SetForwarding(t.Context(), lab.RoCE, true); err != nil {
		t.Fatal(err)
	}
	awaitAllMonitored(t)
	awaitNode(t, target, corev1.ConditionTrue)
	wantFaultsSince(t, start, summary)
	wantText(t, namespace("default").kubectl(t, "events", "--for=rdmanode/"+target.Name), "FaultOpened", "FaultClosed", "Quarantined", "Released")
	out, _ = dapl(t.Context(), "history", target.Name)
	t.Log(out)
	wantText(t, out, summary)
}
