//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// firstRelease is the commit of 0.1.0.
const firstRelease = "bf5e0d3"

// installFirstRelease replaces the checkout's release, CRDs included.
func installFirstRelease(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	if out, err := cluster.Command(t.Context(), "bash", "-eo", "pipefail", "-c", `git archive "$0" | tar -x -C "$1"`, firstRelease, dir).CombinedOutput(); err != nil {
		t.Fatalf("unpack commit %s, which a shallow clone lacks: %v\n%s", firstRelease, err, out)
	}
	if err := cluster.LoadImage(t.Context(), dir, firstRelease); err != nil {
		t.Fatal(err)
	}
	helmRelease(t, "uninstall", "kubedapl", "--wait")
	releaseNamespace.kubectl(t, "delete", "--filename=config/crd")
	for _, g := range cluster.Guests {
		if _, err := g.Exec(t.Context(), "sh", "-c", "rm -f /var/lib/kubedapl/* /var/run/cdi/*"); err != nil {
			t.Fatal(err)
		}
	}
	helmRelease(t, "install", "kubedapl", filepath.Join(dir, "charts/kubedapl"), "--wait", "--values=e2e/cluster/values.yaml",
		"--set=image.tag="+firstRelease+",operator.tolerations[0].key=nvidia.com/gpu,operator.tolerations[0].operator=Exists")
}

func TestUpgradeFromTheFirstRelease(t *testing.T) {
	t.Cleanup(func() { reinstall(t) })
	installFirstRelease(t)

	const write = "pool: roce, runner: {tolerations: [{key: nvidia.com/gpu, operator: Exists}]}, tests: [{name: write, args: -T P -i 32 -p 8 RW 65536"
	pods, passed, failed := newNamespace(t, privileged), newNamespace(t, privileged), newNamespace(t, privileged)
	finished := map[namespace]record{
		passed: passed.runDaplTest(t, "{"+write+"}]}"),
		failed: failed.runDaplTest(t, "{"+write+"}, {name: slow, args: -T P -i 32 RR 4096, expect: {minBitsPerSecond: 900G}}], peers: 1}"),
	}
	finished[passed].wantPassed(t)
	if phase := finished[failed].Status.Phase; phase != v1alpha1.PhaseFailed {
		t.Fatalf("the test that cannot pass is %s", phase)
	}
	l := &lifecycle{}
	for i := range l.holders {
		l.holders[i] = pods.newPod(t, cluster.Guests[i], "roce", "auto")
	}
	pods.awaitPods(t)
	l.containers = l.holdersContainers(t)
	datConf := l.holders[0].exec(t, "cat /etc/dat.conf")
	pods.apply(t, "{apiVersion: kubedapl.io/v1alpha1, kind: DaplTestSchedule, metadata: {name: yearly}, "+
		"spec: {schedule: '@yearly', jobTemplate: {spec: {"+write+"}]}}}}")
	quarantined := cluster.Guests[2]
	quarantine(t, quarantined)
	schedule := pods.kubectl(t, "get", "dapltestschedule", "yearly", "--output=jsonpath={.metadata.uid} {.spec}")
	verdicts := pods.kubectl(t, "get", "rdmanodes", "--output=jsonpath={.items[*].status.lastTest['name','namespace','phase','time']}")

	helmRelease(t, "upgrade", "kubedapl", "charts/kubedapl", "--reset-then-reuse-values", "--set=image.tag=", "--wait")

	for ns, before := range finished {
		eventually(t, "the new operator to see the test", func(ctx context.Context) error {
			test, err := get[v1alpha1.DaplTest](ctx, ns.flag(), "dapltest", "test")
			if stalled := meta.IsStatusConditionTrue(test.Status.Conditions, v1alpha1.ConditionStalled); err == nil &&
				(test.Status.ObservedGeneration != test.Generation || stalled != (ns == failed)) {
				err = fmt.Errorf("its status is %+v", test.Status)
			}
			return err
		})
		after := ns.awaitDaplTest(t, "test")
		after.Status.Conditions = after.Status.Conditions[:len(before.Status.Conditions)]
		if diff := cmp.Diff(before.Spec, after.Spec) + cmp.Diff(before.results, after.results) +
			cmp.Diff(before.Status, after.Status, cmpopts.IgnoreFields(after.Status, "ObservedGeneration")); diff != "" {
			t.Errorf("the test has changed (-before +after):\n%s", diff)
		}
	}
	wantText(t, passed.plugin(t)(0, "report", "test"), "PASSED")
	wantText(t, pods.kubectl(t, "get", "rdmanodes", "--output=jsonpath={.items[*].status.lastTest['name','namespace','phase','time']}"), verdicts)
	wantText(t, pods.kubectl(t, "get", "dapltestschedule", "yearly", "--output=jsonpath={.metadata.uid} {.spec}"), schedule)
	wantText(t, l.holders[0].exec(t, "cat /etc/dat.conf"), datConf)
	l.wantShares(t, 128)
	l.wantHoldersUnharmed(t)
	eventually(t, "the new plugin to honour the quarantine", func(ctx context.Context) error {
		port, err := getPort(ctx, quarantined, lab.RoCE)
		if err == nil && (port.Slot == "" || port.Healthy) {
			err = fmt.Errorf("the port is %+v", port)
		}
		return err
	})
	awaitAllocatable(t, quarantined, "kubedapl.io/roce", 0)
	pods.runScheduleOnce(t, "yearly")
}
