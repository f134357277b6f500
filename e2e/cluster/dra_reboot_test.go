//go:build lab && soak

package cluster

import (
	"context"
	"testing"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

func TestClaimsSurviveARebootWithoutTheOperator(t *testing.T) {
	t.Cleanup(func() { setDRA(t, false) })
	setDRA(t, true)
	scale := func(replicas string) {
		if _, err := system.try(context.WithoutCancel(t.Context()), "", "scale", "deployment/kubedapl-operator", "--replicas="+replicas); err != nil {
			t.Error(err)
		}
	}
	scale("0")
	defer scale("2")
	system.kubectl(t, "wait", "--for=delete", "--timeout=2m", "pods", "--selector=app.kubernetes.io/component=operator")
	ns := newNamespace(t, privileged)
	server, client := ns.claimingPod(t, "one-rail", cluster.Guests[0]), ns.claimingPod(t, "all-rails", cluster.Guests[1])
	ns.awaitPods(t)

	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := server.exec(t, bootID)
	if err := cluster.Reboot(t.Context(), server.node); err != nil {
		t.Fatal(err)
	}
	server.awaitOutput(t, "PASSED", "sh", "-c", `kubectl exec "$1" "$0" -- dapltest check`, server.name)
	if server.exec(t, bootID) == before {
		t.Error("the node has not rebooted")
	}
	transact(t, end{server, ours}, end{client, stock}, server.node.Addr(lab.RoCE))
}
