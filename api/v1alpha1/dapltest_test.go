package v1alpha1_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func applyDaplTest(t *testing.T, c client.Client, name, rest string) error {
	t.Helper()
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte("apiVersion: kubedapl.io/v1alpha1\nkind: DaplTest\n"+rest), &object); err != nil {
		t.Fatal(err)
	}
	object.SetNamespace("default")
	object.SetName(name)
	return c.Create(t.Context(), &object)
}

func TestDaplTestSchema(t *testing.T) {
	c := testenv.Client(t, testenv.Start(t))
	test := func(fields string) string { return "{tests: [{name: a, args: x, " + fields + "}]}" }

	t.Run("refusals", func(t *testing.T) {
		for spec, want := range map[string]string{
			"{pool: probe}": "name of a pool",
			"{pool: RoCE}":  "name of a pool",
			"{peers: 0}":    "or all",
			"{peers: any}":  "or all",
			"{suite: fast}": `"quick"`,
			"{suite: quick, tests: [{name: a, args: x}]}":                       "not both",
			"{tests: [{name: a, args: x}, {name: a, args: z}]}":                 "Duplicate",
			"{pool: soft, provider: cma}":                                       "use provider go",
			"{network: Host, runner: {interfaces: [net1]}}":                     "use network Auto or Pod",
			`{runner: {interfaces: ['a" b']}}`:                                  "runner.interfaces[0]",
			"{activeDeadlineSeconds: 0}":                                        "activeDeadlineSeconds",
			"{peers: 2, pairs: [{client: {node: a}, server: {node: b}}]}":       "leave out peers",
			"{pairs: [{client: {node: a, port: 1}, server: {node: b}}]}":        "needs its device",
			"{nodeNames: [a], nodeSelector: {}}":                                "leave out nodeSelector",
			"{nodeNames: [a], pairs: [{client: {node: a}, server: {node: b}}]}": "leave out nodeSelector and pairs",
			"{nodeNames: []}":                                "at least 1 items",
			"{nodeNames: ['']}":                              "at least 1 chars",
			"{pool: soft, rails: Cross}":                     "one rail",
			"{onFault: Drain}":                               `"Quarantine"`,
			"{duration: 721h}":                               "between 1s and 720h",
			"{duration: 2h, activeDeadlineSeconds: 3600}":    "cut duration short",
			test("timeout: 2d"):                              "timeout",
			test("timeout: 25h"):                             "between 1s and 24h",
			test("expect: {maxLatency: 0us}"):                "above zero",
			test("expect: {minBitsPerSecond: 1.1Gi}"):        "minBitsPerSecond in body should match",
			test("expect: {minBitsPerSecond: 90m}"):          "minBitsPerSecond in body should match",
			test("expect: {minBitsPerSecond: '1e99999999'}"): "minBitsPerSecond in body should match",
		} {
			if err := applyDaplTest(t, c, "bad", "spec: "+spec); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", spec, err, want)
			}
		}
		if err := applyDaplTest(t, c, strings.Repeat("n", 64), ""); err == nil {
			t.Error("a name too long for a label was accepted")
		}
	})

	t.Run("defaults", func(t *testing.T) {
		if err := applyDaplTest(t, c, "bare", ""); err != nil {
			t.Fatal(err)
		}
		var got v1alpha1.DaplTest
		if err := c.Get(t.Context(), types.NamespacedName{Namespace: "default", Name: "bare"}, &got); err != nil {
			t.Fatal(err)
		}
		if s := got.Spec; s.Rails != "Same" || s.BusyNodes != "Test" || s.Network != "Auto" || s.Provider != "go" ||
			s.OnFault != "Report" || s.TTLSecondsAfterFinished != nil {
			t.Errorf("got %+v", s)
		}
	})

	t.Run("only the TTL changes", func(t *testing.T) {
		if err := applyDaplTest(t, c, "fixed", "spec: "+test("timeout: 60s, expect: {minBitsPerSecond: 90G, maxLatency: 10us}")); err != nil {
			t.Fatal(err)
		}
		var got v1alpha1.DaplTest
		if err := c.Get(t.Context(), types.NamespacedName{Namespace: "default", Name: "fixed"}, &got); err != nil {
			t.Fatal(err)
		}
		got.Spec.TTLSecondsAfterFinished = new(int32(5))
		if err := c.Update(t.Context(), &got); err != nil { // which also respells 60s as 1m0s
			t.Error(err)
		}
		for _, change := range []string{
			`"pool": "ib"`, `"nodeSelector": {}`, `"peers": "all"`, `"tests": null`, `"tests": [{"name": "a", "args": "y"}]`,
			`"network": "Host"`, `"provider": "cma"`, `"runner": {"image": "x"}`, `"activeDeadlineSeconds": 5`,
			`"peerSelector": {}`, `"pairs": [{"client": {"node": "a"}, "server": {"node": "b"}}]`, `"rails": "Cross"`,
			`"topologyKey": "leaf"`, `"duration": "1h"`, `"busyNodes": "Skip"`, `"onFault": "Quarantine"`,
			`"nodeNames": ["a"]`, `"recordVerdicts": true`,
		} {
			err := c.Patch(t.Context(), &got, client.RawPatch(types.MergePatchType, []byte(`{"spec": {`+change+`}}`)))
			if err == nil || !strings.Contains(err.Error(), "only ttlSecondsAfterFinished") {
				t.Errorf("%s: got %v", change, err)
			}
		}
	})
}
