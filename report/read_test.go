package report_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/report"
)

const clean = `{"results": [
  {"client": {"node": "a"}, "server": {"node": "b"}, "test": "read", "outcome": "Passed", "bitsPerSecond": 95000000000}
]}`

func replace(old, with string) string { return strings.ReplaceAll(clean, old, with) }

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := []v1alpha1.Result{{
		Client: v1alpha1.PortRef{Node: "a"}, Server: v1alpha1.PortRef{Node: "b"}, Test: "read", Outcome: v1alpha1.OutcomePassed, BitsPerSecond: 95e9,
	}}
	for name, text := range map[string]string{
		"clean":           clean,
		"byte order mark": "\ufeff" + clean,
		"UTF-16":          wide,
		"CRLF":            replace("\n", "\r\n\r\n"),
		"letter case":     strings.NewReplacer("Passed", "PASSED", "client", "Client").Replace(clean),
		"padded name":     replace(`"a"`, `" a "`),
		"exponent":        replace("95000000000", "9.5e10"),
		"later version":   replace(`"test"`, `"novelty": 1, "test"`),
	} {
		got, err := report.Read(strings.NewReader(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, got.Results); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "line 1: unexpected end",
		"results:\n- test: read":     "line 1: invalid character",
		clean + clean:                "line 3: invalid character",
		clean[:60]:                   "line 2: unexpected end",
		"[]":                         "a JSON array stands where an object belongs",
		`{"kind": "DaplTest"}`:       "there are no results",
		`{"results": 3}`:             `"results" is not a list`,
		`{"results": [{}]}`:          "result 1: client.node is missing",
		replace(`"node": "b"`, ""):   "result 1: server.node is missing",
		replace(`"read"`, `""`):      "result 1: test is missing",
		replace("Passed", "OK"):      `result 1: outcome "OK" is not one of`,
		replace("95000000000", "-1"): "result 1: -1 is not a possible",
		replace("95000000000", `1, "repeats": -1`):             "result 1: repeats -1 is not",
		replace("95000000000", `1, "medianBitsPerSecond": -1`): "result 1: -1 is not a possible",
		replace("95000000000", `"95G"`):                        `result 1: field "bitsPerSecond" cannot be a JSON string`,
		replace(`{"node": "a"}`, `"a"`):                        `result 1: field "client" cannot be a JSON string`,
	} {
		if _, err := report.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
