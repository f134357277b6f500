//go:build lab && soak

package cluster

import "testing"

func TestStockProvidersPass(t *testing.T) {
	for _, provider := range []string{"cma", "scm"} {
		t.Run(provider, func(t *testing.T) {
			newNamespace(t, privileged).runDaplTest(t, "{pool: roce, provider: "+provider+
				", tests: [{name: write, args: -T P -i 100 RW 65536 1}]}").wantPassed(t)
		})
	}
}
