package schedule

import (
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/testrun"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

var soakRuns = flag.Int("runs", 20, "how often TestManyRunsLeaveNothingBehind has the schedule run")

const (
	warmUpRuns = 8
	// ballast is the size of an annotation on every test and runner, so that holding on to either would show.
	ballast = 100 << 10
	// Client-go keeps each event for some minutes to count its repeats, which here is for the whole test.
	heapPerRun = 20 << 10
	heapNoise  = 512 << 10
)

type footprint struct {
	objects    string
	goroutines int
	heap       int
}

// Both reconcilers run in this process with the chart's rights, beside Kubernetes' own garbage collector.
func TestManyRunsLeaveNothingBehind(t *testing.T) {
	cluster, c := sim.Start(t), &clock{}
	must(t, cluster.Delete(t.Context(), &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "kubedapl"}}))
	must(t, cluster.Delete(t.Context(), &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "kubedapl"}}))
	cluster.StartControllers(t)
	fakenode.AddNodes(t, cluster, "node", 2, fakenode.Ports(v1alpha1.TransportIB, 1))
	new(fakenode.Kubelets).Start(t, cluster.Config)
	mgr := newManager(t, cluster.As(t, sim.OperatorAccount, ""), c)
	must(t, testrun.Setup(t.Context(), mgr, testrun.Options{Identity: runnerapi.NewIdentity(), Image: "kubedapl", Port: 61900, BlockedTimeout: time.Minute}))
	testenv.Background(t, mgr.Start)

	heavy := map[string]string{"ballast": strings.Repeat("x", ballast)}
	s := newSite(t, cluster, c, "soak", v1alpha1.DaplTestScheduleSpec{JobTemplate: v1alpha1.DaplTestTemplate{
		Metadata: v1alpha1.TemplateMetadata{Annotations: heavy},
		Spec:     v1alpha1.DaplTestSpec{Runner: v1alpha1.Runner{Annotations: heavy}},
	}})
	var warm footprint
	for day := range *soakRuns {
		s.jump(s.due(day))
		s.awaitStatus(func(status v1alpha1.DaplTestScheduleStatus) bool {
			return status.LastScheduleTime.Equal(&metav1.Time{Time: s.due(day)}) && len(status.Active) == 0
		})
		if day+1 == warmUpRuns {
			warm = s.settle(day)
		}
	}
	s.awaitStatus(func(status v1alpha1.DaplTestScheduleStatus) bool { return status.LastFailureTime == nil })

	var last footprint
	testenv.Eventually(t, func() error {
		last = s.settle(*soakRuns - 1)
		if last.objects != warm.objects || last.goroutines > warm.goroutines+2 || last.heap > warm.heap+heapNoise+heapPerRun**soakRuns {
			return fmt.Errorf("%+v has grown to %+v", warm, last)
		}
		return nil
	})
	t.Logf("after %d runs %+v, after %d runs %+v", warmUpRuns, warm, *soakRuns, last)
}

// settle waits until only the history of three tests is left, and measures the process.
func (s *site) settle(day int) footprint {
	s.Helper()
	kept := map[string]bool{}
	for _, test := range s.awaitTests(day-2, day-1, day) {
		kept[test.Name] = true
	}
	count := func(list client.ObjectList) int {
		must(s.T, s.api.List(s.Context(), list, client.InNamespace(s.schedule.Namespace)))
		return meta.LenList(list)
	}
	var f footprint
	testenv.Eventually(s, func() error {
		var reports v1alpha1.DaplTestReportList
		f.objects = fmt.Sprintf("%d tests, %d reports, %d ConfigMaps", len(kept), count(&reports), count(&corev1.ConfigMapList{}))
		for _, report := range reports.Items {
			if !kept[report.Labels[v1alpha1.LabelTest]] {
				return fmt.Errorf("report %s has outlasted its test", report.Name)
			}
		}
		if pods := count(&corev1.PodList{}); pods > 0 {
			return fmt.Errorf("%d runners remain", pods)
		}
		return nil
	})
	runtime.GC()
	runtime.GC() // which empties the sync.Pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	f.goroutines, f.heap = runtime.NumGoroutine(), int(memory.HeapAlloc)
	return f
}
