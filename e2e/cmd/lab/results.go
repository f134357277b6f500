package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// testResults counts the results in verbose test output. The lab has all that a test could need,
// so a test that skips there is one that never runs anywhere.
type testResults struct {
	passed  int
	skipped []string
}

// watch returns a writer that counts results and passes all output on to w.
func (t *testResults) watch(w io.Writer) io.Writer {
	return io.MultiWriter(w, &lineWriter{emit: func(line []byte) {
		text := strings.TrimSpace(string(line))
		if name, ok := strings.CutPrefix(text, "--- SKIP: "); ok {
			t.skipped = append(t.skipped, name)
		} else if strings.HasPrefix(text, "--- PASS: ") {
			t.passed++
		}
	}})
}

func (t *testResults) verdict() error {
	switch {
	case len(t.skipped) > 0:
		return fmt.Errorf("in the lab a skipped test is a failure: %s", strings.Join(t.skipped, ", "))
	case t.passed == 0:
		return errors.New("no test ran")
	}
	return nil
}
