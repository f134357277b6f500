package testwebhook

import (
	"errors"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestAdmission(t *testing.T) {
	c := testenv.Client(t, testenv.Start(t))
	meta := metav1.ObjectMeta{Namespace: "default", Name: "pods"}
	for _, object := range []client.Object{
		&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"create"}}}},
		&rbacv1.RoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "pods"}, Subjects: []rbacv1.Subject{{Kind: "Group", Name: "tenants"}},
		},
		&rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"kubedapl.io"}, Resources: []string{"pools"}, Verbs: []string{"test"}}}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "pods"}, Subjects: []rbacv1.Subject{{Kind: "Group", Name: "tenants"}},
		},
	} {
		if err := c.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}
	h := &handler{decoder: admission.NewDecoder(testenv.Scheme()), client: c, operatorNamespace: "kubedapl"}
	ask := func(group, spec string) admission.Response {
		object, err := yaml.YAMLToJSON([]byte("{apiVersion: kubedapl.io/v1alpha1, kind: DaplTest, spec: " + spec + "}"))
		if err != nil {
			t.Fatal(err)
		}
		return h.admitTest(t.Context(), admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
			Namespace: "default", Object: runtime.RawExtension{Raw: object},
			UserInfo: authenticationv1.UserInfo{Username: "someone", Groups: []string{group}},
		}})
	}
	testenv.Eventually(t, func() error { // the authorizer learns of the binding by a watch
		if response := ask("tenants", "{}"); !response.Allowed {
			return errors.New(response.Result.Message)
		}
		return nil
	})

	for _, c := range []struct{ group, spec, refusal string }{
		{"tenants", "{provider: go, tests: [{name: a, args: -T P -i 100 RR 4096 2}]}", ""},
		{"tenants", "{tests: [{name: a, args: -T P RR}, {name: b, args: -T P RX}]}", "spec.tests[1].args"},
		{"tenants", "{tests: [{name: a, args: -T P -s host RR}]}", "-s"},
		{"tenants", "{provider: scm, tests: [{name: a, tool: perftest, args: ib_write_bw -q 4 -D 4}]}", ""},
		{"tenants", "{tests: [{name: a, tool: perftest, args: ib_write_bw -d mlx5_0}]}", "the operator chooses"},
		{"tenants", "{tests: [{name: a, tool: perftest, args: ib_write_bw -D 9, timeout: 5s}]}", "longer than the 9s"},
		{"tenants", "{tests: [{name: a, tool: perftest, args: ib_write_bw --use_cuda}]}", "runner.image"},
		{"tenants", "{pool: soft, tests: [{name: a, tool: perftest, args: ib_write_bw}]}", "name a hardware pool"},
		{"tenants", "{tests: [{name: a, args: ib_write_bw}]}", "add tool: perftest"},
		{"tenants", "{tests: [{name: a, args: -T S}]}", "spec.tests[0].args"},
		{"tenants", "{pool: soft, tests: [{name: a, args: -T P RR, expect: {minLinkPercent: 80}}]}", "use minBitsPerSecond"},
		{"tenants", "{tests: [{name: a, args: -T P RR, expect: {minBitsPerSecond: -1}}]}", "500M or 90G"},
		{"tenants", "{provider: cma, tests: [{name: a, args: -T T client SR server SR, expect: {maxLatency: 1ms}}]}", ""},
		{"tenants", "{provider: cma, tests: [{name: a, args: -T P --duration 1s RW}]}", "use -i, or provider go"},
		{"tenants", "{provider: go, tests: [{name: a, args: -T P --warmup 2s --duration 8s RW, timeout: 11s}]}", ""},
		{"tenants", "{tests: [{name: a, args: -T P --warmup 2s --duration 8s RW, timeout: 10s}]}", "longer than the 10s"},
		{"tenants", "{tests: [{name: a, args: -T P --duration 6m RW}]}", ""},
		{"tenants", "{nodeSelector: {matchExpressions: [{key: a, operator: Like}]}}", "spec.nodeSelector"},
		{"tenants", "{peerSelector: {matchLabels: {a: 'b c'}}}", "spec.peerSelector"},
		{"tenants", "{topologyKey: a/b/c}", "spec.topologyKey"},
		{"tenants", "{onFault: Quarantine}", "only in namespace kubedapl"},
		{"tenants", "{runner: {labels: {a: 'b c'}}}", "spec.runner.labels"},
		{"tenants", "{runner: {annotations: {kubedapl.io/rdma: '1'}}}", "annotations[kubedapl.io/rdma]"},
		{"tenants", "{runner: {resources: {limits: {kubedapl.io/probe: 1}}}}", "limits[kubedapl.io/probe]"},
		{"tenants", "{recordVerdicts: true}", "create pods in namespace kubedapl"},
		{"visitors", "{}", "create pods in namespace default"},
		{"tenants", "{runner: {image: mine}}", "create pods in namespace kubedapl"},
		{"tenants", "{pool: soft, runner: {image: mine}}", ""},
		{"system:masters", "{runner: {image: mine}}", ""},
	} {
		if got := ask(c.group, c.spec); got.Allowed != (c.refusal == "") || !strings.Contains(got.Result.Message, c.refusal) {
			t.Errorf("%s applying %s: allowed %t, %q; want refusal %q", c.group, c.spec, got.Allowed, got.Result.Message, c.refusal)
		}
	}
	if got := ask("tenants", "{pool: roce, network: Pod}"); !got.Allowed || len(got.Warnings) != 1 {
		t.Errorf("RoCE on the pod network: allowed %t with warnings %q", got.Allowed, got.Warnings)
	}
}
