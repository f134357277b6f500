package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestSelectorsMeanWhatTheyDoToKubectl(t *testing.T) {
	sets := []labels.Set{{}, {"a": "b"}, {"a": "c"}, {"a": "b", "d": "e"}, {"a": ""}}
	for _, text := range []string{"a!=b", "a=b", "a==b,d!=e", "a=b,a=c", "a in (b, c)", "a notin (b)", "a", "!a", "a=", ""} {
		want, err := labels.Parse(text)
		must(t, err)
		parsed, err := parseSelector(text)
		must(t, err)
		got, err := metav1.LabelSelectorAsSelector(parsed)
		must(t, err)
		for _, set := range sets {
			if got.Matches(set) != want.Matches(set) {
				t.Errorf("%q on %v gave %t", text, set, got.Matches(set))
			}
		}
	}
}

const manifest = "apiVersion: kubedapl.io/v1alpha1\nkind: DaplTest\nmetadata:\n  name: filed\nspec:\n  pool: ib\n  peers: all\n"

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(manifest)
	must(t, err)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(manifest, "\n", "\r\n"), "BOM": "\ufeff" + manifest, "UTF-16": wide, "separators": "# A test\n---\n" + manifest + "\n---\n",
		"JSON": `{"apiVersion": "kubedapl.io/v1alpha1", "kind": "DaplTest", "metadata": {"name": "filed", "uid": "1"}, "spec": {"pool": "ib"}}`,
	} {
		if test, err := readManifest(strings.NewReader(text)); err != nil || test.Name != "filed" || test.Spec.Pool != "ib" || test.UID != "" {
			t.Errorf("%s: got %+v and %v", name, test, err)
		}
	}
	for text, want := range map[string]string{
		"": "0 objects", manifest + "---\n" + manifest: "2 objects", manifest + "  peer: 2\n": `unknown field "peer"`,
		strings.Replace(manifest, "DaplTest", "Pod", 1): "not a DaplTest", manifest + "\tsuite: quick\n": "tab",
	} {
		if _, err := readManifest(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func (w *fixture) testRunFromAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "test.yaml")
	must(t, os.WriteFile(file, []byte(manifest), 0o600))
	w.dapl(t, "run", "-f", file, "--suite", "latency", "--min-bandwidth", "1G").want(exitError, "error: --min-bandwidth: none of these tests")
	w.dapl(t, "run", "--min-bandwidth", "400Gb/s").want(exitError, "error: --min-bandwidth:", "such as 360G")
	w.dapl(t, "run", "--ttl", "1s").want(exitError, "error: --ttl: give from a minute")

	run := w.dapl(t, "run", "-f", file, "--pool", "roce", "-l", "rack!=1", "--ttl", "1h", "--on-fault", "Quarantine", "--min-bandwidth", "360G", "--max-latency", "5us")
	test := w.created(t, run, "filed")
	spec := test.Spec
	if spec.Pool != "roce" || spec.Peers.StrVal != "all" || *spec.TTLSecondsAfterFinished != 3600 || spec.OnFault != "Quarantine" || metav1.FormatLabelSelector(spec.NodeSelector) != "rack notin (1)" {
		t.Errorf("the spec is %+v", spec)
	}
	for _, test := range spec.Tests {
		if e := test.Expect; len(spec.Tests) != 3 || (e.MinBitsPerSecond != nil) != (test.Name == "bandwidth") || (e.MaxLatency != nil) != (test.Name == "latency") {
			t.Errorf("test %s expects %+v", test.Name, e)
		}
	}
	must(t, w.Delete(t.Context(), test))
	run.want(exitError, "Created")
}

func (w *fixture) testRerunAndCancel(t *testing.T) {
	w.dapl(t, "rerun", "well", "--failed").want(exitError, "error: test well: none of its runs failed")
	w.dapl(t, "cancel", "well").want(exitWell, "Test well had already ended")
	w.dapl(t, "report", "faulty", "--since", "well").want(exitTrouble, "WORSE: of 3 ports measured in both tests, 1 worse", "c mlx5_0:1 worse works every run failed")
	w.dapl(t, "report", "well", "--since", "faulty").want(exitWell, "NO WORSE:", "1 better")

	// Of its 51 runs, 34 with c failed, and one between a and b was slow.
	rerun := w.dapl(t, "rerun", "faulty", "--failed")
	rerun.awaitProgress("Created DaplTest rerun-")
	test := w.created(t, rerun, strings.Fields(rerun.errOut.String())[2])
	if s := test.Spec; len(s.Pairs) != 3 || s.Suite != "latency" || s.NodeSelector != nil || !slices.Contains(s.Runner.Tolerations, tolerateCordon) {
		t.Errorf("the spec is %+v", s)
	}

	cancel := w.dapl(t, "cancel", test.Name)
	testenv.Eventually(t, func() error {
		if must(t, w.Get(t.Context(), client.ObjectKeyFromObject(test), test)); test.Annotations[v1alpha1.AnnotationCancel] == "" {
			return errors.New("the test is not marked")
		}
		return nil
	})
	test.Status = v1alpha1.DaplTestStatus{Phase: v1alpha1.PhaseIncomplete, Summary: "Canceled before it began."}
	must(t, w.Status().Update(t.Context(), test))
	cancel.want(exitWell, "Stopped test rerun-", "Canceled before it began.")
	rerun.want(exitTrouble, "INCOMPLETE: Canceled")
}

func (w *fixture) testCompletion(t *testing.T) {
	for words, want := range map[string]string{
		"report fau": "faulty :4", "cancel faulty ": ":4", "why link": "link-down :4", "run --node a": "a :4", "ports --pool ro": "roce :4",
		"quarantine a mlx5_0:1 ": "mlx5_1:1 :4", "history b": "b :4",
	} {
		start(t, "", append([]string{"__complete", "--kubeconfig", w.kubeconfig}, strings.Split(words, " ")...)...).want(exitWell, want)
	}
}

func TestBusyPairsAreNotRerun(t *testing.T) {
	results := []v1alpha1.Result{{Client: v1alpha1.PortRef{Node: "bad"}, Outcome: v1alpha1.OutcomeFailed}}
	for i := range 2 * maxPairs {
		results = append(results, v1alpha1.Result{Client: v1alpha1.PortRef{Node: strconv.Itoa(i)}, Outcome: v1alpha1.OutcomeNotRun, Cause: cause.Busy})
	}
	if pairs, err := troubledPairs(results); err != nil || len(pairs) != 1 || pairs[0].Client.Node != "bad" {
		t.Errorf("got %d pairs and %v", len(pairs), err)
	}
}
