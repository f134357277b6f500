package executor

import (
	"cmp"
	"errors"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/portconfig"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const defaultTimeout = 5 * time.Minute

// parsedTest is a test with what follows from its arguments.
type parsedTest struct {
	v1alpha1.Test

	traffic v1alpha1.Traffic
	heavy   bool
	timeout time.Duration
	// bothWaysAtOnce is set for a light check of data, whose figures do not matter. A dead path then costs one timeout, not two.
	bothWaysAtOnce bool
}

// parseTest takes arguments that it cannot read for heavy ones. The runner will say what is wrong with them.
func parseTest(test v1alpha1.Test) parsedTest {
	parsed := parsedTest{Test: test, traffic: v1alpha1.TrafficLarge, heavy: true, timeout: defaultTimeout}
	if test.Timeout != nil {
		parsed.timeout = test.Timeout.Duration
	}
	cmd, err := args.ParseTest(test.Args)
	if err != nil {
		return parsed
	}
	parsed.heavy = !cmd.Light()
	parsed.bothWaysAtOnce = cmd.Light() && cmd.Validate && test.Expect == v1alpha1.Expect{}
	parsed.timeout += cmd.Warmup + cmd.Duration
	parsed.traffic = plan.TrafficOf(cmd)
	return parsed
}

// job returns one end of test, or else why the test's provider cannot open the port.
func (a *attempt) job(port plan.Port, test *parsedTest, client bool) (runnerapi.Job, *runnerapi.Failure) {
	adapter, err := a.adapter(port)
	switch {
	case errors.Is(err, portconfig.ErrNoNetdev):
		return runnerapi.Job{}, runnerapi.OpenFailure(cause.NoAddress, err)
	case err != nil:
		return runnerapi.Job{}, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	job := runnerapi.Job{Tool: runnerapi.ToolDapltest, Client: client, Adapter: adapter, Args: test.Args, Heavy: test.heavy, Timeout: test.timeout}
	if a.spec.Provider.Stock() {
		job.Tool = runnerapi.ToolStock
	}
	return job, nil
}

func (a *attempt) adapter(port plan.Port) (runnerapi.Adapter, error) {
	provider := datconf.Provider(cmp.Or(a.spec.Provider, v1alpha1.ProviderGo))
	adapter := runnerapi.Adapter{
		Device: port.Device, Port: port.Port, Slot: port.Slot, Provider: string(provider), PodIP: a.runners[port.Node].Address.Addr(),
	}
	if interfaces := a.spec.Runner.Interfaces; int(port.Rail) < len(interfaces) {
		adapter.Interface = interfaces[port.Rail]
	}
	config, err := a.plan.Config(port, adapter.Interface)
	if err != nil {
		return adapter, err
	}
	adapter.Soft = config.Params.Soft
	if adapter.IAParams, err = config.IAParams(provider); err != nil {
		return adapter, err
	}
	adapter.Environment, err = config.Environment(provider)
	return adapter, err
}
