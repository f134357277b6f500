package plan

import (
	"cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapltest/args"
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

// TrafficOf says what a test's figures can show.
func TrafficOf(cmd args.Command) v1alpha1.Traffic {
	switch {
	case cmd.FillsLink():
		return v1alpha1.TrafficLineRate
	case cmd.SmallMessages():
		return v1alpha1.TrafficSmall
	}
	return v1alpha1.TrafficLarge
}
