//go:build lab && soak

package cluster

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

// The runners of both are on the host's network, and so need different ports.
func TestTwoPoolsAreTestedAtOnce(t *testing.T) {
	const tests = ", tests: [{name: write, args: -T P -i 32 -p 8 RW 65536}]}"
	held, other := &lifecycle{tests: newNamespace(t, privileged)}, newNamespace(t, privileged)
	held.allowRounds(t, 0)
	held.tests.apply(t, daplTestManifest("{pool: roce"+tests))
	held.awaitAttempt(t, 1)

	other.runDaplTest(t, "{pool: iwarp"+tests).wantPassed(t)
	eventually(t, "the first test's runners to be still there", func(ctx context.Context) error {
		running, err := held.tests.try(ctx, "", "get", "pods", "--output=name", "--field-selector=status.phase=Running")
		if err == nil && len(strings.Fields(running)) != len(cluster.Guests) {
			err = fmt.Errorf("they are %q", running)
		}
		return err
	})
	held.tests.kubectl(t, "delete", "resourcequota", "reports")
	held.tests.awaitDaplTest(t, "test").wantPassed(t)
}
