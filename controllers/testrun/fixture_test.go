package testrun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/quarantine"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/runnertest"
)

var gpuTaint = corev1.Taint{Key: "nvidia.com/gpu", Value: "present", Effect: corev1.TaintEffectNoSchedule}

// fixture is a real API server whose nodes n1 to n4 each have two RoCE ports and a GPU taint.
type fixture struct {
	client.Client

	config *rest.Config
	opts   Options
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	w := &fixture{config: testenv.Start(t)}
	w.Client = testenv.Client(t, w.config)
	w.opts = Options{Identity: runnerapi.NewIdentity(), Image: "kubedapl", Port: 61900, BlockedTimeout: time.Second, Namespace: "kubedapl"}
	must(t, w.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.opts.Namespace}}))
	must(t, w.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: "restricted", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}))
	for i := range 4 {
		node := fakenode.ReadyNode(fmt.Sprint("n", i+1))
		must(t, w.Create(t.Context(), &node))
		node.Spec.Taints = []corev1.Taint{gpuTaint} // admission adds not-ready, and no node controller runs here
		must(t, w.Update(t.Context(), &node))
		rdma := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
		must(t, w.Create(t.Context(), rdma))
		rdma.Status = fakenode.Status(fakenode.Ports(v1alpha1.TransportRoCE, 2))
		must(t, w.Status().Update(t.Context(), rdma))
	}
	return w
}

func onNodes(names ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "name", Operator: metav1.LabelSelectorOpIn, Values: names},
	}}
}

// softAmong returns a test of pool soft that borrows no partners.
func softAmong(names ...string) v1alpha1.DaplTestSpec {
	return v1alpha1.DaplTestSpec{Pool: "soft", NodeSelector: onNodes(names...), PeerSelector: onNodes(names...), Tests: oneTest}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func behaving(behave func(context.Context, runnertest.Run) runnertest.Outcome) *fakenode.Kubelets {
	return &fakenode.Kubelets{Fabric: runnertest.Fabric{Behave: behave}}
}

// reporting sets what fabric's runners see of some ports, by node and device, as in "n1 mlx5_0".
func reporting(fabric *fakenode.Kubelets, ports map[string]runnerapi.PortReport) *fakenode.Kubelets {
	fabric.Port = func(node string, job runnerapi.Job) runnerapi.PortReport { return ports[node+" "+job.Adapter.Device] }
	return fabric
}

// start runs fabric and an operator until t ends. It returns a way to stop the operator sooner.
func (w *fixture) start(t *testing.T, fabric *fakenode.Kubelets) (stopOperator func()) {
	t.Helper()
	fabric.Taint = gpuTaint
	fabric.Start(t, w.config)
	return w.startOperator(t)
}

func (w *fixture) startOperator(t *testing.T) (stop func()) {
	t.Helper()
	mgr, err := manager.New(w.config, manager.Options{
		Scheme:     testenv.Scheme(),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must(t, err)
	opts := w.opts
	opts.Quarantine = &quarantine.Updater{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Percent: 25}
	must(t, Setup(t.Context(), mgr, opts))
	return testenv.Background(t, mgr.Start)
}

func (w *fixture) apply(t *testing.T, namespace, name string, spec v1alpha1.DaplTestSpec) *v1alpha1.DaplTest {
	t.Helper()
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}
	test.Spec.RecordVerdicts = cmp.Or(spec.RecordVerdicts, new(true)) // as admission does for an administrator
	must(t, w.Create(t.Context(), test))
	return test
}

func (w *fixture) await(t *testing.T, test *v1alpha1.DaplTest, reached func(*v1alpha1.DaplTestStatus) bool) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var now v1alpha1.DaplTest
		if err := w.Get(t.Context(), client.ObjectKeyFromObject(test), &now); err != nil {
			return err
		}
		if *test = now; !reached(&now.Status) {
			return fmt.Errorf("status is %+v", now.Status)
		}
		return nil
	})
}

// finish waits for test's verdict, checks what must hold of every test that has ended, and returns its planned results.
func (w *fixture) finish(t *testing.T, test *v1alpha1.DaplTest, want v1alpha1.Phase, counts v1alpha1.Counts) []v1alpha1.Result {
	t.Helper()
	w.await(t, test, func(s *v1alpha1.DaplTestStatus) bool { return s.Phase.Finished() })
	if test.Status.Phase != want || test.Status.Counts != counts {
		t.Fatalf("want %s with %+v, got %+v", want, counts, test.Status)
	}
	t.Log(test.Status.Summary)
	ofTest := client.MatchingLabels{v1alpha1.LabelTestUID: string(test.UID)}
	var reports v1alpha1.DaplTestReportList
	must(t, w.List(t.Context(), &reports, ofTest))
	var results []v1alpha1.Result
	seen, retests := map[string]bool{}, 0
	for _, report := range reports.Items {
		if !metav1.IsControlledBy(&report, test) {
			t.Errorf("the test does not own report %s", report.Name)
		}
		for _, result := range report.Results {
			seen[fmt.Sprint(result.Client, result.Server, result.Test, result.Retest)] = true
			if result.Retest > 0 {
				retests++
			} else {
				results = append(results, result)
			}
		}
	}
	if s := test.Status; len(results) != int(s.Planned) || retests != int(s.Retests) || len(seen) != len(results)+retests {
		t.Errorf("%d results and %d of retests, %d of them distinct, for %d and %d in the status", len(results), retests, len(seen), s.Planned, s.Retests)
	}
	testenv.Eventually(t, func() error {
		var pods corev1.PodList
		if err := w.List(t.Context(), &pods, ofTest); err != nil || len(pods.Items) == 0 {
			return err
		}
		return fmt.Errorf("%d runners remain", len(pods.Items))
	})
	return results
}

// TestMain lets the test binary serve as "dapltest runner".
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "runner" {
		os.Exit(runner.Main(context.Background(), os.Args[2:], os.Stderr))
	}
	os.Exit(m.Run())
}
