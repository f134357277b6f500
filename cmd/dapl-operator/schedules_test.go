package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func (i *installation) wrongSchedules(t *testing.T) {
	daily := func(fields string) string { return "{schedule: '@daily', " + fields + "}" }
	for spec, refusal := range map[string]string{
		daily(""):                           "",
		daily("jobTemplate: {}"):            "",
		"{}":                                "spec.schedule: Required",
		"{schedule: nightly}":               `as in "0 3 * * *"`,
		"{schedule: '0 0 31 4 *'}":          "no date",
		daily("timeZone: CEST"):             "Europe/Berlin",
		daily("concurrencyPolicy: Queue"):   `"Forbid"`,
		daily("startingDeadlineSeconds: 0"): "greater than or equal to 10",
		daily("failedJobsHistoryLimit: -1"): "failedJobsHistoryLimit",
		daily("jobTemplate: {metadata: {labels: {a: b c}}}"):              "spec.jobTemplate.metadata.labels",
		daily("jobTemplate: {spec: {ttlSecondsAfterFinished: 0}}"):        "history limits",
		daily("jobTemplate: {spec: {pool: soft, provider: cma}}"):         "use provider go",
		daily("jobTemplate: {spec: {tests: [{name: a, args: -T P RX}]}}"): "spec.jobTemplate.spec.tests[0].args",
		"{schedule: nightly, suspend: true}":                              "spec.schedule",
	} {
		if err := outcome(i.Create(t.Context(), manifest(t, "DaplTestSchedule", team, "trial", "spec: "+spec), client.DryRunAll), refusal); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
	long := manifest(t, "DaplTestSchedule", team, strings.Repeat("n", 53), "spec: "+daily(""))
	must(t, outcome(i.Create(t.Context(), long), "at most 52"))
}

func (i *installation) scheduleAndRestart(t *testing.T) {
	const namespace = "scheduled"
	must(t, i.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	fakenode.AddNodes(t, i, "roce", 2, fakenode.Ports(v1alpha1.TransportRoCE, 1))
	new(fakenode.Kubelets{Namespace: namespace}).Start(t, i.Config)

	example, err := os.ReadFile(testenv.Path("examples", "dapltestschedule.yaml"))
	must(t, err)
	schedule := &v1alpha1.DaplTestSchedule{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}
	must(t, yaml.UnmarshalStrict(example, schedule))
	schedule.Spec.StartingDeadlineSeconds, schedule.Spec.SuccessfulJobsHistoryLimit = nil, new(int32(0))
	must(t, i.Create(t.Context(), schedule))
	// As if it had last run three nights ago.
	must(t, i.Status().Patch(t.Context(), schedule, merge(t, "status: {lastScheduleTime: '"+time.Now().AddDate(0, 0, -3).Format(time.RFC3339)+"'}")))
	i.await(t, schedule, func() bool { return schedule.Status.LastSuccessfulTime != nil })
	testenv.Eventually(t, func() error {
		var tests v1alpha1.DaplTestList
		if err := i.List(t.Context(), &tests, client.InNamespace(namespace)); err != nil || len(tests.Items) == 0 {
			return err
		}
		return fmt.Errorf("%s is not pruned", tests.Items[0].Name)
	})

	want := fmt.Sprintf("kubedapl_schedule_last_success_timestamp_seconds{namespace=%q,schedule=%q} %g\n",
		namespace, schedule.Name, float64(schedule.Status.LastSuccessfulTime.Unix()))
	awaitMetrics := func(holds func(string) bool) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if text, err := i.scrape(t); err != nil || holds(text) {
				return err
			}
			return errors.New("the metrics are not as wanted")
		})
	}
	awaitMetrics(func(text string) bool { return strings.Contains(text, want) })

	t.Log("a new operator has the metric in its first answer, though the test is gone")
	i.operator.Kill()
	i.LaunchOperator(t, i.As(t, sim.OperatorAccount, ""), i.program, "--metrics-address="+i.metrics.String())
	var first string
	awaitMetrics(func(text string) bool { first = text; return true })
	if !strings.Contains(first, want) || strings.Contains(first, "kubedapl_schedule_last_failure") {
		t.Errorf("want %s and no failure in:\n%s", want, first)
	}

	must(t, i.Delete(t.Context(), schedule))
	awaitMetrics(func(text string) bool { return !strings.Contains(text, "kubedapl_schedule_") })
}

func (i *installation) scrape(t *testing.T) (string, error) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+i.metrics.String()+"/metrics", nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, text)
	}
	return string(text), err
}
