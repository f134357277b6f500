package executor

import (
	"errors"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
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
	memory  v1alpha1.Memory
	heavy   bool
	timeout time.Duration
	// bothWaysAtOnce is set for a light check of data, whose figures do not matter. A dead path then costs one timeout, not two.
	bothWaysAtOnce bool
}

func parseTest(test v1alpha1.Test) parsedTest {
	load, _ := plan.LoadOf(test) // the runner will say what is wrong with its arguments
	timeout := defaultTimeout + load.Time
	if test.Timeout != nil {
		timeout = test.Timeout.Duration
	}
	return parsedTest{
		Test: test, traffic: load.Traffic, memory: load.Memory, heavy: !load.Light, timeout: timeout,
		bothWaysAtOnce: load.Light && load.Validates && test.Expect == v1alpha1.Expect{},
	}
}

// result starts the result of running t in a direction.
func (t *parsedTest) result(direction plan.Direction, outcome v1alpha1.Outcome) v1alpha1.Result {
	result := direction.Result(t.Name, t.traffic, outcome)
	result.Memory = t.memory
	return result
}

// job returns one end of test, or else why the test's provider cannot open the port.
func (a *attempt) job(port plan.Port, test *parsedTest, client bool) (runnerapi.Job, *runnerapi.Failure) {
	tool, provider := runnerapi.ToolDapltest, datconf.Go
	if test.Tool == v1alpha1.ToolPerftest {
		tool = runnerapi.ToolPerftest
	} else if a.spec.Provider.Stock() {
		tool, provider = runnerapi.ToolStock, datconf.Provider(a.spec.Provider)
	}
	adapter, err := a.adapter(port, provider)
	switch {
	case errors.Is(err, portconfig.ErrNoNetdev):
		return runnerapi.Job{}, runnerapi.OpenFailure(cause.NoAddress, err)
	case err != nil:
		return runnerapi.Job{}, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	return runnerapi.Job{Tool: tool, Client: client, Adapter: adapter, Args: test.Args, Heavy: test.heavy, Timeout: test.timeout}, nil
}

func (a *attempt) adapter(port plan.Port, provider datconf.Provider) (runnerapi.Adapter, error) {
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
