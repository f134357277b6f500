package main

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	// root is the test's own administrator, whom no one is impersonated for.
	root = ""

	needsTeam     = "create pods in namespace " + team
	needsOperator = "create pods in namespace " + sim.Namespace
)

func scheduleOf(spec string) string {
	return "spec: {schedule: '@yearly', suspend: true, jobTemplate: {spec: " + spec + "}}"
}

func (i *installation) noNewPower(t *testing.T) {
	for _, c := range []struct{ user, namespace, spec, refusal string }{
		{editor, team, "{}", ""},
		{viewer, team, "{}", "cannot create"},
		{clerk, team, "{}", needsTeam},

		{admin, team, "{}", testerRole},
		{admin, team, "{pool: roce}", testerRole},
		{admin, team, "{pool: soft}", ""},
		{stranger, team, "{}", testerRole},
		{ibTester, team, "{pool: ib}", ""},
		{ibTester, team, "{pool: roce}", testerRole},
		{ibTester, team, "{}", testerRole},

		{owner, team, "{onFault: Quarantine}", "spec.onFault"},
		{root, team, "{onFault: Quarantine}", "spec.onFault"},
		{clerk, sim.Namespace, "{onFault: Quarantine}", needsOperator},
		{root, sim.Namespace, "{onFault: Quarantine}", ""},

		{owner, team, "{runner: {image: mine}}", needsOperator},
		{owner, team, "{pool: ib, runner: {image: mine}}", needsOperator},
		{editor, team, "{pool: soft, runner: {image: mine}}", ""},
		{root, team, "{pool: ib, runner: {image: mine}}", ""},

		{owner, team, "{pool: probe}", "name of a pool"},
		{owner, team, "{pool: soft, runner: {image: mine, resources: {limits: {kubedapl.io/probe: 1}}}}", "limits[kubedapl.io/probe]"},
		{owner, team, "{pool: soft, runner: {image: mine, resources: {requests: {kubedapl.io/probe: 1}}}}", "requests[kubedapl.io/probe]"},
		{owner, team, "{runner: {annotations: {kubedapl.io/rdma: all}}}", "annotations[kubedapl.io/rdma]"},
		{owner, team, "{runner: {labels: {kubedapl.io/test-uid: another}}}", "labels[kubedapl.io/test-uid]"},
		{owner, team, `{runner: {interfaces: ["net1\ndapl0"]}}`, "runner.interfaces[0]"},
		{owner, team, "{tests: [{name: a, args: -T P -s localhost RR}]}", "spec.tests[0].args"},
		{owner, team, "{tests: [{name: a, args: -f script}]}", "spec.tests[0].args"},
	} {
		author := i.as(t, c.user)
		for kind, fields := range map[string]string{"DaplTest": "spec: " + c.spec, "DaplTestSchedule": scheduleOf(c.spec)} {
			if err := outcome(author.Create(t.Context(), manifest(t, kind, c.namespace, "trial", fields), client.DryRunAll), c.refusal); err != nil {
				t.Errorf("%q creates in %s a %s of %s: %v", c.user, c.namespace, kind, c.spec, err)
			}
		}
	}
}

func (i *installation) editedTest(t *testing.T) {
	tenant := i.as(t, owner)
	test := manifest(t, "DaplTest", team, "edited", "spec: {pool: soft, runner: {image: mine}}")
	i.keep(t, tenant, test)
	for change, refusal := range map[string]string{
		"{pool: ib}":            "only ttlSecondsAfterFinished",
		"{pool: null}":          "only ttlSecondsAfterFinished",
		"{onFault: Quarantine}": "only ttlSecondsAfterFinished",
		"{runner: {image: x}}":  "only ttlSecondsAfterFinished",
		"null":                  "only ttlSecondsAfterFinished",
		// One test that the operator could not decode would stop its watch of all.
		"{ttlSecondsAfterFinished: 4294967296}": "less than or equal to 2147483647",
	} {
		if err := outcome(tenant.Patch(t.Context(), test, merge(t, "spec: "+change), client.DryRunAll), refusal); err != nil {
			t.Errorf("%s: %v", change, err)
		}
	}
}

func (i *installation) editedSchedule(t *testing.T) {
	plain := manifest(t, "DaplTestSchedule", team, "plain", scheduleOf("{pool: soft, runner: {image: mine}}"))
	trusted := manifest(t, "DaplTestSchedule", team, "trusted", scheduleOf("{pool: ib, runner: {image: vetted}}"))
	i.keep(t, i.as(t, editor), plain)
	i.keep(t, i, trusted)
	for _, c := range []struct {
		user            string
		schedule        client.Object
		change, refusal string
	}{
		{editor, plain, "spec: {jobTemplate: {spec: {peers: 1}}}", ""},
		{editor, plain, "spec: {jobTemplate: {spec: {pool: ib}}}", needsOperator},
		{editor, plain, "spec: {jobTemplate: {spec: {onFault: Quarantine}}}", "spec.jobTemplate.spec.onFault"},
		{clerk, plain, "spec: {jobTemplate: {spec: {runner: {image: theirs}}}}", needsTeam},
		{owner, trusted, "spec: {jobTemplate: {spec: {runner: {image: mine}}}}", needsOperator},
		{owner, trusted, "spec: {schedule: '* * * * *'}", needsOperator},
		{owner, trusted, "spec: {suspend: false}", needsOperator},
		{root, trusted, "spec: {suspend: false}", ""},
		{clerk, trusted, "metadata: {labels: {seen: 'yes'}}", ""},
		{clerk, trusted, "spec: {suspend: true, jobTemplate: {spec: {runner: {image: mine}}}}", needsTeam},
		{clerk, trusted, "spec: {suspend: true}", ""},
	} {
		if err := outcome(i.as(t, c.user).Patch(t.Context(), c.schedule, merge(t, c.change)), c.refusal); err != nil {
			t.Errorf("%q changes %s by %s: %v", c.user, c.schedule.GetName(), c.change, err)
		}
	}
}

// runnerOf has a tenant create a test, and returns its runner. No kubelet takes that up.
func (i *installation) runnerOf(t *testing.T, name, spec string) (test client.Object, runner *corev1.Pod) {
	t.Helper()
	test = manifest(t, "DaplTest", team, name, "spec: "+spec)
	i.keep(t, i.as(t, editor), test)
	var pods corev1.PodList
	testenv.Eventually(t, func() error {
		if err := i.List(t.Context(), &pods, client.MatchingLabels{v1alpha1.LabelTestUID: string(test.GetUID())}); err != nil || len(pods.Items) > 0 {
			return err
		}
		return fmt.Errorf("%s has no runner", name)
	})
	return test, &pods.Items[0]
}

// intrusions tries each way to run other code in a pod. An exec that is admitted still fails, as there is no node.
func (i *installation) intrusions(t *testing.T, user string, pod *corev1.Pod) map[string]error {
	c := i.as(t, user)
	clientset, err := kubernetes.NewForConfig(i.configOf(user))
	must(t, err)
	exec := func(method string) error {
		err := clientset.CoreV1().RESTClient().Verb(method).Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
			Param("command", "true").Param("stdout", "true").Do(t.Context()).Error()
		if outcome(err, "does not have a host assigned") == nil {
			return nil
		}
		return err
	}
	changed, debugged := pod.DeepCopy(), pod.DeepCopy()
	changed.Spec.Containers[0].Image = "mine"
	debugged.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{
		Name: "debug", Image: "mine", SecurityContext: pod.Spec.Containers[0].SecurityContext,
	}}}
	return map[string]error{
		"exec":                exec("POST"),
		"exec by WebSocket":   exec("GET"),
		"another image":       c.Update(t.Context(), changed, client.DryRunAll),
		"ephemeral container": c.SubResource("ephemeralcontainers").Update(t.Context(), debugged, client.DryRunAll),
	}
}

func (i *installation) closedRunner(t *testing.T) {
	want := func(t *testing.T, user string, pod *corev1.Pod, refusal string) {
		t.Helper()
		for way, err := range i.intrusions(t, user, pod) {
			if err := outcome(err, refusal); err != nil {
				t.Errorf("%q, %s: %v", user, way, err)
			}
		}
	}
	t.Run("that holds every port", func(t *testing.T) {
		_, runner := i.runnerOf(t, "ib", "{pool: ib}")
		if *runner.Spec.AutomountServiceAccountToken {
			t.Error("the runner has its service account's token")
		}
		for _, volume := range runner.Spec.Volumes {
			if volume.Projected != nil && volume.Projected.Sources[0].ServiceAccountToken.Audience != runnerapi.TokenAudience {
				t.Errorf("volume %s has a token that the API server would accept", volume.Name)
			}
		}
		want(t, owner, runner, needsOperator)
		want(t, root, runner, "")

		tenant := i.as(t, owner)
		copied := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: "copy", Labels: runner.Labels}, Spec: runner.Spec}
		must(t, outcome(tenant.Create(t.Context(), copied), "kept for the runners"))

		must(t, tenant.Patch(t.Context(), runner, merge(t, "metadata: {labels: null, ownerReferences: null}")))
		want(t, owner, runner, needsOperator)
	})
	t.Run("unless it holds none", func(t *testing.T) {
		_, runner := i.runnerOf(t, "soft", "{pool: soft, runner: {image: theirs}}")
		want(t, owner, runner, "")
	})
}

func (i *installation) hostNetwork(t *testing.T) {
	test := &v1alpha1.DaplTest{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: "host"}}
	test.Spec.Network = v1alpha1.NetworkHost
	i.keep(t, i.as(t, editor), test)
	i.await(t, test, func() bool { return test.Status.Phase.Finished() })
	if missed := test.Status.NotTested; len(missed) != 1 || !strings.Contains(missed[0].Message, "hostNetwork=true") {
		t.Errorf("want a runner that Pod Security refused, got %+v", test.Status)
	}
}

// With a plan of their own, a tenant could run the image of a test on pool soft in a runner that holds every port.
func (i *installation) forgedPlan(t *testing.T) {
	const refusal = "only the operator writes"
	test, _ := i.runnerOf(t, "forged", "{pool: soft, runner: {image: mine}}")
	var reports v1alpha1.DaplTestReportList
	must(t, i.List(t.Context(), &reports, client.MatchingLabels{v1alpha1.LabelTestUID: string(test.GetUID())}))
	plan, tenant := &reports.Items[0], i.as(t, owner)

	must(t, outcome(tenant.Create(t.Context(), manifest(t, "DaplTestReport", team, "forged", "plan: e30=")), refusal))
	must(t, outcome(tenant.Patch(t.Context(), plan, merge(t, "plan: e30=")), refusal))
	must(t, outcome(tenant.Status().Patch(t.Context(), test, merge(t, "status: {phase: Passed}")), refusal))
	must(t, tenant.Patch(t.Context(), plan, merge(t, "metadata: {ownerReferences: null}")))
}
