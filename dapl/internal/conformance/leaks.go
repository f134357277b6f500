package conformance

import (
	"os"
	"regexp"
	"testing"

	"go.uber.org/goleak"
)

// A resourceUsage is what a process can leak besides goroutines.
type resourceUsage struct {
	descriptors int
	pinned      string // the kernel's count of registered memory
}

var pinnedLine = regexp.MustCompile(`VmPin:\s*(\d+ kB)`)

func currentUsage(t *testing.T) resourceUsage {
	t.Helper()
	descriptors, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		t.Fatal(err)
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	return resourceUsage{len(descriptors), string(pinnedLine.Find(status))}
}

// failOnLeaks checks, after the test's other clean-ups, that it left nothing.
func failOnLeaks(t *testing.T) {
	t.Helper()
	before, running := currentUsage(t), goleak.IgnoreCurrent()
	t.Cleanup(func() {
		if t.Failed() {
			return
		}
		goleak.VerifyNone(t, running)
		if after := currentUsage(t); after != before {
			t.Errorf("the process holds %+v, and held %+v before", after, before)
		}
	})
}
