package schedule

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// clock runs at the real rate from wherever it is set.
type clock struct{ ahead atomic.Int64 }

func (c *clock) now() time.Time   { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *clock) set(to time.Time) { c.ahead.Store(int64(time.Until(to))) }

func newManager(t *testing.T, api *rest.Config, c *clock) manager.Manager {
	t.Helper()
	mgr, err := manager.New(api, manager.Options{
		Scheme: testenv.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must(t, err)
	must(t, addReconciler(mgr, "kubedapl", c.now))
	return mgr
}

// site is a daily schedule, whose days count from the second midnight to come.
type site struct {
	*testing.T

	api      client.Client
	clock    *clock
	schedule *v1alpha1.DaplTestSchedule
	dayZero  time.Time
}

func newSite(t *testing.T, api client.Client, c *clock, name string, spec v1alpha1.DaplTestScheduleSpec) *site {
	t.Helper()
	s := &site{T: t, api: api, clock: c, dayZero: time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 2)}
	c.set(time.Now().AddDate(0, 0, -1))
	spec.Schedule = "@daily"
	s.schedule = &v1alpha1.DaplTestSchedule{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: spec}
	must(t, api.Create(t.Context(), s.schedule))
	t.Cleanup(func() { must(t, api.Delete(context.WithoutCancel(t.Context()), s.schedule)) })
	return s
}

func (s *site) due(day int) time.Time { return s.dayZero.AddDate(0, 0, day) }

func (s *site) patch(text string) {
	s.Helper()
	must(s.T, s.api.Patch(s.Context(), s.schedule, client.RawPatch(types.MergePatchType, []byte(text))))
}

// jump sets the clock, and edits the schedule so that the reconciler looks at it.
func (s *site) jump(to time.Time) {
	s.Helper()
	s.clock.set(to)
	s.patch(fmt.Sprintf(`{"metadata": {"annotations": {"clock": "%d"}}}`, to.Unix()))
}

// awaitTests waits until the schedule has just the tests of these days, and returns them.
func (s *site) awaitTests(days ...int) []v1alpha1.DaplTest {
	s.Helper()
	var want []string
	for _, day := range days {
		want = append(want, testFor(s.schedule, s.due(day)).Name)
	}
	var list v1alpha1.DaplTestList
	testenv.Eventually(s, func() error {
		must(s.T, s.api.List(s.Context(), &list, client.MatchingLabels{v1alpha1.LabelSchedule: s.schedule.Name}))
		var got []string
		for _, test := range list.Items {
			got = append(got, test.Name)
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the tests are %v, want %v", got, want)
		}
		return nil
	})
	return list.Items
}

func (s *site) awaitStatus(holds func(v1alpha1.DaplTestScheduleStatus) bool) {
	s.Helper()
	testenv.Eventually(s, func() error {
		var got v1alpha1.DaplTestSchedule
		if err := s.api.Get(s.Context(), client.ObjectKeyFromObject(s.schedule), &got); err != nil || holds(got.Status) {
			return err
		}
		return fmt.Errorf("the status is %+v", got.Status)
	})
}

func (s *site) awaitEvent(reason, text string) {
	s.Helper()
	testenv.Eventually(s, func() error {
		var events corev1.EventList
		must(s.T, s.api.List(s.Context(), &events, client.MatchingFields{"involvedObject.name": s.schedule.Name, "reason": reason}))
		if !slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) }) {
			return fmt.Errorf("no %s event with %q in %v", reason, text, events.Items)
		}
		return nil
	})
}

func (s *site) end(test *v1alpha1.DaplTest, phase v1alpha1.Phase, summary string) {
	s.Helper()
	test.Status = v1alpha1.DaplTestStatus{Phase: phase, Summary: summary, CompletionTime: new(metav1.NewTime(s.clock.now()))}
	must(s.T, s.api.Status().Update(s.Context(), test))
}

func TestReconciler(t *testing.T) {
	cluster, c := testenv.Start(t), &clock{}
	api := testenv.Client(t, cluster)
	testenv.Background(t, newManager(t, cluster, c).Start)

	type spec = v1alpha1.DaplTestScheduleSpec
	for name, test := range map[string]struct {
		spec spec
		run  func(*site)
	}{
		"wakes":   {spec{}, wakesAndFollowsItsTemplate},
		"forbid":  {spec{ConcurrencyPolicy: v1alpha1.ConcurrencyForbid}, startsWhenTheLastTestEnds},
		"replace": {spec{ConcurrencyPolicy: v1alpha1.ConcurrencyReplace}, countsAReplacedTestAsFailed},
		"late":    {spec{StartingDeadlineSeconds: new(int32(3600))}, skipsWhatIsTooLate},
		"foreign": {spec{FailedJobsHistoryLimit: new(int32(0))}, sparesAForeignTest},
	} {
		t.Run(name, func(t *testing.T) { test.run(newSite(t, api, c, name, test.spec)) })
	}
}

func wakesAndFollowsItsTemplate(s *site) {
	s.patch(`{"spec": {"startingDeadlineSeconds": 3600, "jobTemplate": {"metadata": {"labels": {"team": "hpc"}}, "spec": {"pool": "ib"}}}}`)
	s.jump(s.due(0).Add(-time.Second))
	first := &s.awaitTests(0)[0]
	if first.Spec.Pool != "ib" || first.Labels["team"] != "hpc" || !metav1.IsControlledBy(first, s.schedule) ||
		first.Annotations[v1alpha1.AnnotationScheduledTime] != s.due(0).Format(time.RFC3339) {
		s.Errorf("got %+v", first)
	}
	if record := first.Spec.RecordVerdicts; record == nil || *record {
		s.Error("a schedule outside the operator's namespace, whose author is unknown, may record verdicts")
	}
	s.awaitEvent(reasonCreated, first.Name)
	s.end(first, v1alpha1.PhasePassed, "All is well.")
	s.awaitEvent(reasonPassed, "All is well.")
	s.awaitStatus(func(status v1alpha1.DaplTestScheduleStatus) bool {
		return status.LastSuccessfulTime.Equal(first.Status.CompletionTime) && len(status.Active) == 0
	})

	s.patch(`{"spec": {"jobTemplate": {"spec": {"pool": "soft"}}}}`)
	s.jump(s.due(1))
	if second := s.awaitTests(0, 1)[1]; second.Spec.Pool != "soft" {
		s.Errorf("after an edit, got %+v", second.Spec)
	}
}

func startsWhenTheLastTestEnds(s *site) {
	s.jump(s.due(0))
	first := &s.awaitTests(0)[0]
	s.jump(s.due(2))
	s.awaitEvent(reasonStillActive, first.Name)
	s.end(first, v1alpha1.PhaseFailed, "Cable"+strings.Repeat("é", 600))
	s.awaitTests(0, 2)
	s.awaitEvent(reasonFailed, "is Failed: Cable")
}

func countsAReplacedTestAsFailed(s *site) {
	s.jump(s.due(0))
	first := s.awaitTests(0)[0]
	s.jump(s.due(1))
	second := s.awaitTests(1)[0]
	s.awaitEvent(reasonReplaced, first.Name)
	s.awaitStatus(func(status v1alpha1.DaplTestScheduleStatus) bool {
		return status.LastFailureTime != nil && slices.Equal(status.Active, []corev1.ObjectReference{reference(&second)})
	})
}

func skipsWhatIsTooLate(s *site) {
	s.jump(s.due(0).Add(2 * time.Hour))
	s.awaitEvent(reasonMissedSchedule, s.due(0).Format(time.RFC3339))
	s.jump(s.due(1))
	s.awaitTests(1)
}

func sparesAForeignTest(s *site) {
	foreign := testFor(s.schedule, s.due(0))
	foreign.OwnerReferences = nil
	must(s.T, s.api.Create(s.Context(), foreign))
	s.end(foreign, v1alpha1.PhaseFailed, "")
	s.jump(s.due(0))
	s.awaitEvent(reasonFailedCreate, "already exists")
	s.jump(s.due(1))
	if kept := s.awaitTests(0, 1)[0]; kept.UID != foreign.UID {
		s.Errorf("the foreign test was replaced by %+v", kept)
	}
}
