package testrun

import (
	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// job returns port's end of test.
func (d *driver) job(port plan.Port, test v1alpha1.Test) runnerapi.Job {
	job := runnerapi.Job{Key: d.key, Adapter: d.adapter(port), Args: test.Args, Timeout: defaultTimeout}
	if test.Timeout != nil {
		job.Timeout = test.Timeout.Duration
	}
	if d.spec.Provider != v1alpha1.ProviderGo {
		job.Stock = string(d.spec.Provider)
	}
	return job
}

func (d *driver) adapter(port plan.Port) runnerapi.Adapter {
	adapter := runnerapi.Adapter{
		Device: port.Device, Port: port.Port,
		Soft:  port.Transport == v1alpha1.TransportSoft,
		PodIP: d.runners[port.Node].address.Addr(),
	}
	if interfaces := d.spec.Runner.Interfaces; int(port.Rail) < len(interfaces) {
		adapter.Interface = interfaces[port.Rail]
	}
	if d.plan.HostNetwork {
		adapter.Netdev = port.Netdev
	}
	// Both ends must choose alike, so this cannot depend on whether one host happens to have IPoIB.
	adapter.Socket = port.Transport == v1alpha1.TransportIB && adapter.Interface == "" && !d.plan.HostNetwork
	return adapter
}
