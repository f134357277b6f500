package main

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// softOn returns the spec of a short test between the nodes with this prefix, and more fields.
func softOn(prefix, fields string) string {
	return "{pool: soft, nodeSelector: {matchLabels: {prefix: " + prefix + "}}, tests: [{name: a, args: -T P RW}], " + fields + "}"
}

// wantRecorded waits for the tests in team that match to pass, and checks whether they left a verdict on node.
func (i *installation) wantRecorded(t *testing.T, node string, want bool, matching client.ListOption) {
	t.Helper()
	var tests v1alpha1.DaplTestList
	testenv.Eventually(t, func() error {
		must(t, i.List(t.Context(), &tests, client.InNamespace(team), matching))
		if len(tests.Items) != 1 || tests.Items[0].Status.Phase != v1alpha1.PhasePassed {
			return fmt.Errorf("the tests are %+v", tests.Items)
		}
		return nil
	})
	var got v1alpha1.RDMANode
	must(t, i.Get(t.Context(), client.ObjectKey{Name: node}, &got))
	if verdict, _ := got.Status.Verdict("soft"); (verdict.Name == tests.Items[0].Name) != want {
		t.Errorf("after test %s the verdict is %+v; want it recorded: %t", tests.Items[0].Name, verdict, want)
	}
}

// addSoftNodes adds two nodes and runs team's runners, until t ends. It returns the first node.
func (i *installation) addSoftNodes(t *testing.T, prefix string) string {
	t.Helper()
	// No garbage collector runs here, and the fake kubelets would take up the runners of earlier tests.
	must(t, i.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(team)))
	new(fakenode.Kubelets{Namespace: team}).Start(t, i.Config)
	return fakenode.AddNodes(t, i, prefix, 2, fakenode.Ports(v1alpha1.TransportIWARP, 1))[0]
}

func (i *installation) recordedVerdicts(t *testing.T) {
	node := i.addSoftNodes(t, "direct")
	for n, c := range []struct {
		user, fields string
		recorded     bool
	}{
		{owner, "", false},
		{owner, "recordVerdicts: true", false},
		{root, "recordVerdicts: false", false},
		{root, "", true},
	} {
		test := manifest(t, "DaplTest", team, fmt.Sprint("direct-", n), "spec: "+softOn("direct", c.fields))
		i.keep(t, i.as(t, c.user), test)
		if !c.recorded {
			for _, value := range []string{"true", "null"} {
				must(t, outcome(i.as(t, owner).Patch(t.Context(), test, merge(t, "spec: {recordVerdicts: "+value+"}")), "only ttlSecondsAfterFinished"))
			}
		}
		i.wantRecorded(t, node, c.recorded, client.MatchingFields{"metadata.name": test.GetName()})
	}
}

func (i *installation) scheduledVerdicts(t *testing.T) {
	node := i.addSoftNodes(t, "timed")
	template := func(fields string) string { return "spec: {jobTemplate: {spec: {" + fields + "}}}" }
	for n, c := range []struct {
		author, fields, tenantsEdit string
		recorded                    bool
	}{
		{owner, "recordVerdicts: true", "", false},
		{owner, "", template("recordVerdicts: true"), false},
		{owner, "", template("recordVerdicts: null"), false},
		{root, "", template("peers: 1"), false},
		{root, "", "metadata: {labels: {seen: 'yes'}}", true},
	} {
		schedule := manifest(t, "DaplTestSchedule", team, fmt.Sprint("timed-", n),
			"spec: {schedule: '@daily', jobTemplate: {spec: "+softOn("timed", c.fields)+"}}")
		i.keep(t, i.as(t, c.author), schedule)
		must(t, i.as(t, owner).Patch(t.Context(), schedule, merge(t, c.tenantsEdit)))
		overdue := metav1.NewTime(time.Now().AddDate(0, 0, -3)).Format(time.RFC3339)
		must(t, i.Status().Patch(t.Context(), schedule, merge(t, "status: {lastScheduleTime: '"+overdue+"'}")))
		i.wantRecorded(t, node, c.recorded, client.MatchingLabels{v1alpha1.LabelSchedule: schedule.GetName()})
	}

	t.Log("to suspend a schedule does not make a tenant its author")
	schedule := manifest(t, "DaplTestSchedule", team, "suspended", "spec: {schedule: '@yearly'}")
	i.keep(t, i, schedule)
	must(t, i.as(t, owner).Patch(t.Context(), schedule, merge(t, "spec: {suspend: true}")))
	if record, _, _ := unstructured.NestedBool(schedule.Object, "spec", "jobTemplate", "spec", "recordVerdicts"); !record {
		t.Errorf("the schedule is %v", schedule.Object["spec"])
	}
}
