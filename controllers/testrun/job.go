package testrun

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
	switch {
	case cmd.FillsLink():
		parsed.traffic = v1alpha1.TrafficLineRate
	case cmd.SmallMessages():
		parsed.traffic = v1alpha1.TrafficSmall
	}
	return parsed
}

// tests returns the plan's tests, which are parsed once for each round.
func (d *driver) tests() []parsedTest {
	d.parse.Do(func() {
		for _, test := range d.plan.Tests {
			d.parsed = append(d.parsed, parseTest(test))
		}
	})
	return d.parsed
}

// asListed returns what opening a port needs of its entry in the RDMANode.
func asListed(port plan.Port) v1alpha1.Port {
	return v1alpha1.Port{Device: port.Device, Port: port.Port, Transport: port.Transport, Netdev: port.Netdev, Params: port.Params}
}

// job returns port's end of test, or else why the test's provider cannot open the port.
func (d *driver) job(port plan.Port, test parsedTest) (runnerapi.Job, *runnerapi.Failure) {
	adapter, err := d.adapter(port)
	if err != nil {
		failure := &runnerapi.Failure{Stage: cause.StageOpen, Cause: cause.Unsupported, Message: err.Error()}
		if errors.Is(err, portconfig.ErrNoNetdev) {
			failure.Cause = cause.NoAddress
		}
		return runnerapi.Job{}, failure
	}
	return runnerapi.Job{Key: d.key, Adapter: adapter, Args: test.Args, Heavy: test.heavy, Timeout: test.timeout}, nil
}

func (d *driver) adapter(port plan.Port) (runnerapi.Adapter, error) {
	adapter := runnerapi.Adapter{PortID: runnerapi.PortID{Device: port.Device, Port: port.Port}, PodIP: d.runners[port.Node].address.Addr()}
	if interfaces := d.spec.Runner.Interfaces; int(port.Rail) < len(interfaces) {
		adapter.Interface = interfaces[port.Rail]
	}
	listed := asListed(port)
	listed.Pool = d.plan.Pool
	config, err := portconfig.Resolve(listed, adapter.Interface)
	if err != nil {
		return adapter, err
	}
	adapter.Soft = config.Params.Soft
	provider := datconf.Provider(cmp.Or(d.spec.Provider, v1alpha1.ProviderGo))
	if provider != datconf.Go {
		adapter.Stock = string(provider)
	}
	if adapter.IAParams, err = config.IAParams(provider); err != nil {
		return adapter, err
	}
	adapter.Environment, err = config.Environment(provider)
	return adapter, err
}
