package plan

import (
	"cmp"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/perftest"
)

// TestsOf returns the tests that spec lists, or else those of its suite.
func TestsOf(spec *v1alpha1.DaplTestSpec) ([]v1alpha1.Test, error) {
	if len(spec.Tests) > 0 {
		return spec.Tests, nil
	}
	suite, err := args.Suite(cmp.Or(spec.Suite, "quick"))
	tests := make([]v1alpha1.Test, len(suite))
	for i, test := range suite {
		tests[i] = v1alpha1.Test{Name: test.Name, Args: test.Args}
		if spec.Provider.Stock() {
			tests[i].Args = cmp.Or(test.StockArgs, test.Args)
		}
	}
	return tests, err
}

// HostTwin names the test that does from host memory what test does from GPU memory. No user's name has a slash.
func HostTwin(test string) string { return test + "/host" }

// WithHostMemory puts the tests from GPU memory last, and adds the twin of each. Only that tells a slow way to
// the GPU from a slow cable. Tests that fill the link are held to its rate, so one of those serves for all.
func WithHostMemory(tests []v1alpha1.Test) []v1alpha1.Test {
	var host, gpu []v1alpha1.Test
	for _, test := range tests {
		if load, _ := LoadOf(test); load.Memory == v1alpha1.MemoryGPU {
			gpu = append(gpu, test)
		} else {
			host = append(host, test)
		}
	}
	for _, test := range gpu {
		test.Name, test.Args = HostTwin(test.Name), perftest.FromHostMemory(test.Args)
		if !fillsLink(test) || !slices.ContainsFunc(host, fillsLink) {
			host = append(host, test)
		}
	}
	return append(host, gpu...)
}

func fillsLink(test v1alpha1.Test) bool {
	load, _ := LoadOf(test)
	return load.Traffic == v1alpha1.TrafficLineRate
}
