package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

const (
	siteNodes, siteRails = 4, 2
	// siteResults is what the quick suite's three tests give when every port meets its three peers.
	siteResults = siteNodes * siteRails * 3 * 3
)

// A site is a namespace with nodes of its own, so that several can share a cluster.
type site struct {
	*testing.T

	api      *Cluster
	name     string
	nodes    []string
	kubelets *fakenode.Kubelets
}

func newSite(t *testing.T, c *Cluster, name string) *site {
	t.Helper()
	must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	return &site{t, c, name, fakenode.AddNodes(t, c, name, siteNodes, fakenode.Ports(v1alpha1.TransportRoCE, siteRails)), &fakenode.Kubelets{}}
}

// start runs the site's runners, whose runs end as behave says.
func (s *site) start(behave func(context.Context, runnertest.Run) runnertest.Outcome) {
	s.kubelets.Namespace, s.kubelets.Behave = s.name, behave
	s.kubelets.Start(s, s.api.Config)
}

// A hold keeps the runs of the second round from ending.
type hold struct {
	*site

	runs     atomic.Int32
	released chan struct{}
}

// startHeld starts a test, and returns once its second round is being held. The first test runs both ways at once.
func (s *site) startHeld() (*v1alpha1.DaplTest, *hold) {
	s.Helper()
	h := &hold{site: s, released: make(chan struct{})}
	s.start(func(ctx context.Context, run runnertest.Run) runnertest.Outcome {
		if run.Job.Round.Number == 2 {
			h.runs.Add(1)
			defer h.runs.Add(-1)
			select {
			case <-h.released:
			case <-ctx.Done():
			}
		}
		return runnertest.Pass()
	})
	test := s.apply("held")
	h.await(siteNodes * siteRails)
	return test, h
}

func (h *hold) await(runs int32) {
	h.Helper()
	testenv.Eventually(h, func() error {
		if got := h.runs.Load(); got != runs {
			return fmt.Errorf("%d runs are being held, want %d", got, runs)
		}
		return nil
	})
}

func (h *hold) release() { close(h.released) }

func (s *site) newTest(name string) *v1alpha1.DaplTest {
	return &v1alpha1.DaplTest{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: name},
		Spec:       v1alpha1.DaplTestSpec{NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{fakenode.LabelPrefix: s.name}}},
	}
}

func (s *site) apply(name string) *v1alpha1.DaplTest {
	s.Helper()
	test := s.newTest(name)
	must(s, s.api.Create(s.Context(), test))
	return test
}

// refresh reads test again, and returns an error unless its status is as wanted.
func (s *site) refresh(test *v1alpha1.DaplTest, wanted func(*v1alpha1.DaplTestStatus) bool) error {
	var now v1alpha1.DaplTest
	if err := s.api.Get(s.Context(), client.ObjectKeyFromObject(test), &now); err != nil {
		return err
	}
	if *test = now; !wanted(&test.Status) {
		return fmt.Errorf("the status of %s is %+v", test.Name, test.Status)
	}
	return nil
}

func finished(status *v1alpha1.DaplTestStatus) bool { return status.Phase.Finished() }

func (s *site) awaitSummary(test *v1alpha1.DaplTest, text string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		return s.refresh(test, func(status *v1alpha1.DaplTestStatus) bool { return strings.Contains(status.Summary, text) })
	})
}

func partsOf(test *v1alpha1.DaplTest) client.ListOption {
	return client.MatchingLabels{v1alpha1.LabelTestUID: string(test.UID)}
}

func (s *site) runners(test *v1alpha1.DaplTest) []corev1.Pod {
	s.Helper()
	var pods corev1.PodList
	must(s, s.api.List(s.Context(), &pods, partsOf(test)))
	return pods.Items
}

// ended returns an error until test has its verdict and no runner. One on a lost node only has to be on its way out.
func (s *site) ended(test *v1alpha1.DaplTest, lost ...string) error {
	if err := s.refresh(test, finished); err != nil {
		return err
	}
	for _, pod := range s.runners(test) {
		if pod.DeletionTimestamp == nil || !slices.Contains(lost, pod.Spec.NodeName) {
			return fmt.Errorf("runner %s remains on node %s", pod.Name, pod.Spec.NodeName)
		}
	}
	return nil
}

func (s *site) reports(test *v1alpha1.DaplTest) []v1alpha1.DaplTestReport {
	s.Helper()
	var reports v1alpha1.DaplTestReportList
	must(s, s.api.List(s.Context(), &reports, partsOf(test)))
	return reports.Items
}

// results returns what test has stored, having checked that each planned result is there exactly once.
func (s *site) results(test *v1alpha1.DaplTest) (results []v1alpha1.Result) {
	s.Helper()
	for _, report := range s.reports(test) {
		results = append(results, report.Results...)
	}
	planned := map[string]int{}
	for _, result := range results {
		if result.Retest == 0 {
			planned[fmt.Sprint(result.Client, result.Server, result.Test)]++
		}
	}
	status := test.Status
	counted := status.Passed + status.Slow + status.Failed + status.NotRun
	if len(planned) != siteResults || len(results) != siteResults+int(status.Retests) || counted != siteResults {
		s.Errorf("want each of %d results once, got %d with the retests: %v\nand the status %+v", siteResults, len(results), planned, status)
	}
	return results
}

// finish waits until test has ended in this phase, and returns its results.
func (s *site) finish(test *v1alpha1.DaplTest, phase v1alpha1.Phase, lost ...string) []v1alpha1.Result {
	s.Helper()
	testenv.Eventually(s, func() error { return s.ended(test, lost...) })
	s.Log(test.Status.Summary)
	if test.Status.Phase != phase {
		s.Errorf("want phase %s, got %+v", phase, test.Status)
	}
	return s.results(test)
}
