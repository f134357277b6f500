// Package dattools runs uDAPL's stock test programs for the tests of the C library,
// on this machine or in the lab, and judges them by what they print: their exit
// status is 0 after most failures.
package dattools

import (
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// A Process is a running program. Its output includes standard error.
type Process interface {
	AwaitOutput(text string) error
	Output() string
	Signal(syscall.Signal) error
	Wait() error
}

// An End is where one side of a test runs.
type End struct {
	// Start runs a program with its output line-buffered, until the test ends or a deadline passes.
	Start func(t *testing.T, args ...string) Process
	// IA is the adapter's name in dat.conf, and Addr its address.
	IA, Addr string
	// Dapltest is the name of stock dapltest.
	Dapltest string
}

func (e End) run(t *testing.T, args ...string) string {
	t.Helper()
	p := e.Start(t, args...)
	if err := p.Wait(); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return p.Output()
}

// complaint matches how the stock programs, and the library, report trouble.
var complaint = regexp.MustCompile(`(?im)^.*(\berr\b|error|fail|unexpected|mismatch|libdaplgo:).*$`)

func judge(t *testing.T, side, output string, want ...string) {
	t.Helper()
	if line := complaint.FindString(output); line != "" {
		t.Errorf("the %s complained: %s", side, strings.TrimSpace(line))
	}
	for _, text := range want {
		if !strings.Contains(output, text) {
			t.Errorf("the %s did not print %q", side, text)
		}
	}
}
