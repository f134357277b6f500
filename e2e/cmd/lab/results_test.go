package main

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestSkippedOrNoTestsFail(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"pass":            {"=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\n", ""},
		"skipped subtest": {"--- PASS: TestA (0.00s)\n    --- SKIP: TestA/siw (0.00s)\nPASS\n", "TestA/siw"},
		"nothing matched": {"testing: warning: no tests to run\nPASS\n", "no test ran"},
	} {
		t.Run(name, func(t *testing.T) {
			var results testResults
			var shown strings.Builder
			if _, err := io.Copy(results.watch(&shown), iotest.OneByteReader(strings.NewReader(c.output))); err != nil {
				t.Fatal(err)
			}
			if shown.String() != c.output {
				t.Errorf("showed %q, want %q", shown.String(), c.output)
			}
			if err := results.verdict(); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
