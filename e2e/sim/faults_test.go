package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

func TestFaults(t *testing.T) {
	program, c := Build(t, "dapl-operator"), Start(t)
	t.Run("operator killed", func(t *testing.T) { operatorKilled(newSite(t, c, "kills"), program) })
	t.Run("operator down", func(t *testing.T) { operatorDown(newSite(t, c, "down"), program) })
	t.Run("leader killed", func(t *testing.T) { leaderKilled(newSite(t, c, "leader"), program) })
	t.Run("API server restarted", func(t *testing.T) { apiServerRestarted(newSite(t, c, "restart"), program) })
	t.Run("one operator", func(t *testing.T) {
		c.StartControllers(t)
		c.StartOperator(t, program, "--runner-blocked-timeout=5s", `--runner-defaults={"imagePullSecrets": [{"name": "chart"}]}`)
		for name, test := range map[string]func(*site){
			"runner killed":      runnerKilled,
			"runner killed once": runnerKilledOnce,
			"runner evicted":     runnerEvicted,
			"node lost":          nodeLost,
			"test deleted":       testDeleted,
			"namespace deleted":  namespaceDeleted,
			"quota of pods":      podQuota,
			"quota of limits":    limitsQuota,
			"low limit range":    lowLimitRange,
			"pull secrets":       pullSecrets,
			"helm wait passed":   helmWaitsForAPass,
			"helm wait failed":   helmWaitsForAFailure,
			"no room for a plan": planQuota,
			"quota of reports":   reportQuota,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newSite(t, c, strings.ReplaceAll(name, " ", "-")))
			})
		}
	})
}

// The round that ends during the outage cannot be stored, and must be neither lost nor run again.
func apiServerRestarted(s *site, program string) {
	s.api.StartOperator(s, program)
	test, hold := s.startHeld()
	restart := s.api.StopAPIServer(s)
	hold.release()
	hold.await(0)
	restart()
	s.finish(test, v1alpha1.PhasePassed)
	if rounds := int32(3); test.Status.Attempts != rounds {
		s.Errorf("%d rounds were begun, want %d", test.Status.Attempts, rounds)
	}
}

// wantOnlyMissed checks that node is named as not tested, that all others passed, and that no hardware is blamed.
func (s *site) wantOnlyMissed(node string, test *v1alpha1.DaplTest, results []v1alpha1.Result) {
	s.Helper()
	if absent := test.Status.NotTested; len(absent) != 1 || absent[0].Node != node {
		s.Errorf("notTested is %+v, want only %s", absent, node)
	}
	for _, result := range results {
		if result.Outcome != v1alpha1.OutcomePassed && result.Client.Node != node && result.Server.Node != node {
			s.Errorf("a pair without %s gave %+v", node, result)
		}
	}
	for _, finding := range test.Status.Findings {
		if finding.Kind != v1alpha1.FindingSetup {
			s.Errorf("the fabric is well, but a finding says %+v", finding)
		}
	}
}

// startLosing passes every run until the second round. Then node is disrupted while it serves, as its clients see.
func (s *site) startLosing(node string, disrupt func(node string)) {
	s.start(func(_ context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Job.Round.Number < 2 || run.Server != node {
			return runnertest.Pass()
		}
		disrupt(node)
		return runnertest.Fail(cause.StageTransfer, cause.PeerLost)
	})
}

func runnerKilled(s *site) {
	s.startLosing(s.nodes[1], s.kubelets.Kill)
	test := s.apply("test")
	s.wantOnlyMissed(s.nodes[1], test, s.finish(test, v1alpha1.PhaseIncomplete))
}

func runnerKilledOnce(s *site) {
	test, hold := s.startHeld()
	s.kubelets.Kill(s.nodes[1])
	hold.release()
	s.finish(test, v1alpha1.PhasePassed)
}

// A lost node's runner neither answers nor closes its connection, and its pod still looks well.
func nodeLost(s *site) {
	lost := s.nodes[1]
	s.startLosing(lost, s.kubelets.Lose)
	test := s.apply("test")
	s.wantOnlyMissed(lost, test, s.finish(test, v1alpha1.PhaseIncomplete, lost))
}

// A runner whose pod is deleted is replaced, and its pairs run again.
func runnerEvicted(s *site) {
	test, hold := s.startHeld()
	evicted := s.runners(test)[0]
	must(s, s.api.Delete(s.Context(), &evicted))
	hold.await(siteNodes*siteRails - siteRails) // its clients have gone
	hold.release()
	s.finish(test, v1alpha1.PhasePassed)
	if attempts := test.Status.Attempts; attempts != 4 {
		s.Errorf("3 rounds took %d attempts, want 4", attempts)
	}
}

func testDeleted(s *site) {
	test, hold := s.startHeld()
	must(s, s.api.Delete(s.Context(), test))
	hold.await(0)
	hold.release()
	// Its successor has the same name and nodes, and may start before the garbage is collected.
	s.finish(s.apply(test.Name), v1alpha1.PhasePassed)
	testenv.Eventually(s, func() error {
		if runners, reports := len(s.runners(test)), len(s.reports(test)); runners+reports > 0 {
			return fmt.Errorf("%d runners and %d reports remain", runners, reports)
		}
		return nil
	})
}

func namespaceDeleted(s *site) {
	_, hold := s.startHeld()
	(&fakenode.Kubelets{Namespace: metav1.NamespaceDefault}).Start(s, s.api.Config)
	next := s.newTest("next")
	next.Namespace = metav1.NamespaceDefault
	must(s, s.api.Create(s.Context(), next))
	s.awaitSummary(next, "Waiting for test "+s.name)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
	must(s, s.api.Delete(s.Context(), namespace))
	hold.await(0)
	s.finish(next, v1alpha1.PhasePassed)
	testenv.Eventually(s, func() error {
		if err := s.api.Get(s.Context(), client.ObjectKeyFromObject(namespace), namespace); !apierrors.IsNotFound(err) {
			return fmt.Errorf("the namespace remains with %+v: %w", namespace.Status, err)
		}
		return nil
	})
}

// limit returns once Kubernetes has taken note of a new quota.
func (s *site) limit(name corev1.ResourceName, count int64) *corev1.ResourceQuota {
	s.Helper()
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "tight"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: *resource.NewQuantity(count, resource.DecimalSI)}},
	}
	must(s, s.api.Create(s.Context(), quota))
	testenv.Eventually(s, func() error {
		if err := s.api.Get(s.Context(), client.ObjectKeyFromObject(quota), quota); err != nil || len(quota.Status.Used) > 0 {
			return err
		}
		return fmt.Errorf("the quota's status is %+v", quota.Status)
	})
	return quota
}

func podQuota(s *site) {
	s.limit(corev1.ResourcePods, siteNodes-1)
	s.start(nil)
	test := s.apply("test")
	results := s.finish(test, v1alpha1.PhaseIncomplete)
	i := slices.IndexFunc(test.Status.NotTested, func(absent v1alpha1.NotTested) bool {
		return absent.Reason == v1alpha1.NotTestedRunnerRefused && strings.Contains(absent.Message, "exceeded quota: tight")
	})
	if i < 0 {
		s.Fatalf("notTested does not name the quota: %+v", test.Status.NotTested)
	}
	s.wantOnlyMissed(test.Status.NotTested[i].Node, test, results)
}

// A test that cannot store its plan ends, or it would keep its place in the queue for ever.
func planQuota(s *site) {
	s.limit("count/dapltestreports."+v1alpha1.Group, 0)
	test := s.apply("test")
	testenv.Eventually(s, func() error { return s.ended(test) })
	if status := test.Status; status.Phase != v1alpha1.PhaseIncomplete || !strings.Contains(status.Summary, "exceeded quota: tight") {
		s.Errorf("got %s %q, want Incomplete and the quota's name", status.Phase, status.Summary)
	}
}

// A test that cannot store a round says why, and keeps the results until it can.
func reportQuota(s *site) {
	quota := s.limit("count/dapltestreports."+v1alpha1.Group, 2) // the plan and one round
	s.start(nil)
	test := s.apply("test")
	s.awaitSummary(test, "exceeded quota: tight")
	must(s, s.api.Delete(s.Context(), quota))
	s.finish(test, v1alpha1.PhasePassed)
}
