//go:build lab && soak

package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// A lifecycle takes the release from upgrade to removal and back, under two pods and a DaplTest.
type lifecycle struct {
	holders    [2]pod
	containers string
	tests      namespace
	finished   record
}

// Pods start slowly in the lab, so the steps share theirs, and each goes on from the one before.
func TestLifecycle(t *testing.T) {
	t.Parallel() // which waits for the package's other tests, since this one takes their release away

	pods := newNamespace(t, privileged)
	l := &lifecycle{tests: newNamespace(t, privileged)}
	for i := range l.holders {
		l.holders[i] = pods.newPod(t, cluster.Guests[i], "roce", "auto")
	}
	l.startDaplTest(t)
	t.Cleanup(func() { reinstall(t) })

	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"helm test", l.helmTest},
		{"upgrade in mid-test", l.upgrade},
		{"operator killed in mid-test", l.killOperators},
		{"rollback", l.rollback},
		{"no operator", l.noOperator},
		{"uninstall", l.uninstall},
		{"template and apply", l.templateAndApply},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (l *lifecycle) helmTest(t *testing.T) {
	helmRelease(t, "test", "kubedapl")
	if left := releaseNamespace.kubectl(t, "get", "pods", "--selector=app.kubernetes.io/component=self-test", "--output=name"); left != "" {
		t.Errorf("%s is left behind", left)
	}
	l.holders[0].ns.awaitPods(t)
	l.containers = l.holdersContainers(t)
}

func (l *lifecycle) upgrade(t *testing.T) {
	l.awaitAttempt(t, 1)
	before := releasePods(t)
	defer l.keepAdmittingPods(t)()
	// A pool is in both the plugins' configuration and the operator's flags.
	helmRelease(t, "upgrade", "kubedapl", "charts/kubedapl", "--reuse-values", "--set=pools[0].name=roce,pools[0].shares=200", "--wait")
	eventually(t, "the old pods to go", func(context.Context) error {
		if now := releasePods(t); slices.ContainsFunc(before, func(name string) bool { return slices.Contains(now, name) }) {
			return fmt.Errorf("they were %q and are %q", before, now)
		}
		return nil
	})
	l.wantShares(t, 200)
	for _, plugin := range slices.DeleteFunc(releasePods(t), func(name string) bool { return !strings.Contains(name, "device-plugin") }) {
		wantText(t, releaseNamespace.kubectl(t, "logs", plugin), "Standing by")
	}
	l.wantHoldersUnharmed(t)
}

// keepAdmittingPods fails the test if an annotated pod is refused before stop is called.
func (l *lifecycle) keepAdmittingPods(t *testing.T) (stop func()) {
	return testenv.Background(t, func(ctx context.Context) error {
		admitted := 0
		for ; ctx.Err() == nil; admitted++ {
			if _, err := l.admitAnnotatedPod(context.WithoutCancel(ctx)); err != nil {
				return err
			}
			time.Sleep(500 * time.Millisecond) // leaves the guests some of the host's time
		}
		t.Logf("%d pods were admitted meanwhile", admitted)
		return nil
	})
}

func (l *lifecycle) killOperators(t *testing.T) {
	const rounds = 3
	// The first leader since the upgrade has to begin the first round again.
	attempt := l.awaitAttempt(t, 2)
	for round := 1; round <= rounds; round++ {
		killLeader(t)
		attempt = l.awaitAttempt(t, attempt+1)
		if round < rounds {
			l.allowRounds(t, round)
			attempt = l.awaitAttempt(t, attempt+1) // the next round, whose traffic the next kill cuts
		}
	}
	l.tests.kubectl(t, "delete", "resourcequota", "reports")

	l.finished = l.tests.awaitDaplTest(t, "test")
	l.finished.wantPassed(t)
	if got, want := len(l.finished.results), directedPairs*len(l.finished.Spec.Tests); got != want {
		t.Errorf("got %d results, want each of %d once", got, want)
	}
	eventually(t, "the runners to go", func(ctx context.Context) error {
		left, err := l.tests.try(ctx, "", "get", "pods", "--output=name")
		if left != "" {
			return errors.New(left)
		}
		return err
	})
}

func (l *lifecycle) rollback(t *testing.T) {
	helmRelease(t, "rollback", "kubedapl", "--wait")
	l.wantShares(t, 128)
	eventually(t, "the webhook to give a pod its port", func(ctx context.Context) error {
		admitted, err := l.admitAnnotatedPod(ctx)
		if err == nil {
			wantText(t, admitted, "kubedapl.io/roce")
		}
		return err
	})
}

func (l *lifecycle) noOperator(t *testing.T) {
	releaseNamespace.kubectl(t, "scale", "deployment/kubedapl-operator", "--replicas=0")
	releaseNamespace.kubectl(t, "wait", "--for=delete", "--timeout="+waitTimeout.String(), "pods", "--selector=app.kubernetes.io/component=operator")

	plain := l.tests.patchedPod(t, "plain", cluster.Guests[2], "kubedapl.io/rdma: null", "hostNetwork: false")
	if _, err := l.admitAnnotatedPod(t.Context()); err == nil || !strings.Contains(err.Error(), "pods.kubedapl.io") {
		t.Errorf("an annotated pod got %v, want a refusal that names the webhook", err)
	}
	l.wantHoldersUnharmed(t)
	plain.ns.awaitPods(t)
}

func (l *lifecycle) uninstall(t *testing.T) {
	helmRelease(t, "uninstall", "kubedapl", "--wait")
	const kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies,validatingadmissionpolicybindings," +
		"clusterroles,clusterrolebindings,roles,rolebindings,daemonsets,deployments,services,secrets"
	for name := range strings.Lines(releaseNamespace.kubectl(t, "get", kinds, "--all-namespaces", "--output=name")) {
		if strings.Contains(name, "kubedapl") {
			t.Errorf("left behind: %s", name)
		}
	}
	if _, err := l.admitAnnotatedPod(t.Context()); err != nil {
		t.Errorf("something still refuses annotated pods: %v", err)
	}
	l.wantResultsKept(t)
	l.wantHoldersUnharmed(t)
}

func (l *lifecycle) templateAndApply(t *testing.T) {
	manifests := helmRelease(t, "template", "kubedapl", "charts/kubedapl")
	applyRelease(t, manifests)
	for _, workload := range []string{"deployment/kubedapl-operator", "daemonset/kubedapl-device-plugin"} {
		releaseNamespace.kubectl(t, "rollout", "status", "--timeout="+waitTimeout.String(), workload)
	}
	// A GitOps tool applies them again and again, which must leave the operator's certificate alone.
	applyRelease(t, manifests)

	eventually(t, "the webhook to answer", func(ctx context.Context) error {
		_, err := l.admitAnnotatedPod(ctx)
		return err
	})
	p := l.tests.newPod(t, cluster.Guests[2], "roce", "auto")
	p.ns.awaitPods(t)
	transact(t, end{l.holders[0], ours}, end{p, ours}, l.holders[0].node.Addr(lab.RoCE))
	l.wantResultsKept(t)
}

// startDaplTest starts a test that cannot store a round, and so cannot end, before allowRounds lets it.
func (l *lifecycle) startDaplTest(t *testing.T) {
	t.Helper()
	l.allowRounds(t, 0)
	l.tests.apply(t, daplTestManifest(`{pool: roce, peers: all, tests: [
		{name: write, args: -T P -i 100 -p 8 RW 65536}, {name: read, args: -T P -i 100 -p 8 RR 65536}]}`))
}

func (l *lifecycle) allowRounds(t *testing.T, rounds int) {
	t.Helper()
	// The plan takes one report too.
	l.tests.apply(t, fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: reports},
		spec: {hard: {count/dapltestreports.kubedapl.io: "%d"}}}`, 1+rounds))
}

// awaitAttempt waits until the test has begun at least that many rounds, and returns how many it has.
func (l *lifecycle) awaitAttempt(t *testing.T, least int32) (attempts int32) {
	t.Helper()
	eventually(t, fmt.Sprint("attempt ", least), func(ctx context.Context) error {
		test, err := get[v1alpha1.DaplTest](ctx, l.tests.flag(), "dapltest", "test")
		attempts = test.Status.Attempts
		switch {
		case test.Status.Phase.Finished():
			return lab.Permanent(fmt.Errorf("the test has ended too soon: %s", test.Status.Summary))
		case err == nil && attempts < least:
			return fmt.Errorf("it has made %d: %s", attempts, test.Status.Summary)
		}
		return err
	})
	return attempts
}

// admitAnnotatedPod returns examples/pod.yaml as the API server would store it.
func (l *lifecycle) admitAnnotatedPod(ctx context.Context) (string, error) {
	return l.tests.try(ctx, "", "create", "--dry-run=server", "--output=yaml", "--filename=examples/pod.yaml")
}

func (l *lifecycle) holdersContainers(t *testing.T) string {
	t.Helper()
	return l.holders[0].ns.kubectl(t, "get", "pods", "--output=jsonpath={.items[*].status.containerStatuses[0]['containerID','restartCount','ready']}")
}

func (l *lifecycle) wantHoldersUnharmed(t *testing.T) {
	t.Helper()
	if now := l.holdersContainers(t); now != l.containers {
		t.Errorf("the containers were %q and are %q", l.containers, now)
	}
	transact(t, end{l.holders[0], ours}, end{l.holders[1], ours}, l.holders[0].node.Addr(lab.RoCE))
}

// wantShares checks that the plugins run with the wanted configuration, and still know who holds their ports.
func (l *lifecycle) wantShares(t *testing.T, shares int64) {
	t.Helper()
	for _, p := range l.holders {
		awaitAllocatable(t, p.node, "kubedapl.io/roce", shares)
		awaitGrant(t, p, "kubedapl.io/roce", lab.RoCE)
	}
}

func (l *lifecycle) wantResultsKept(t *testing.T) {
	t.Helper()
	now := l.tests.awaitDaplTest(t, "test")
	if diff := cmp.Diff(l.finished.Status, now.Status) + cmp.Diff(l.finished.results, now.results); diff != "" {
		t.Errorf("the test has changed (-before +after):\n%s", diff)
	}
}
