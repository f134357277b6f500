// Package verdicttest puts an RDMANode's verdicts into a form that tests can compare.
package verdicttest

import (
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Brief gives each pool's verdict and the test that it is from, and then the test in lastTest.
func Brief(status v1alpha1.RDMANodeStatus) string {
	var words []string
	for _, verdict := range status.Pools {
		words = append(words, fmt.Sprint(verdict.Pool, ":", verdict.Phase, ":", verdict.Name))
	}
	if status.LastTest != nil {
		words = append(words, "last:"+status.LastTest.Name)
	}
	return strings.Join(words, " ")
}
