package runner

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// stockSetup is what stock dapltest needs to open one adapter.
type stockSetup struct {
	datConf string
	netdev  string
	address netip.Addr
}

func newStockSetup(job runnerapi.Job) (*stockSetup, error) {
	adapter, provider := job.Adapter, datconf.Provider(job.Stock)
	if adapter.Soft {
		return nil, setupFailure(cause.Unsupported, errors.New("stock dapltest cannot open pool soft; use provider go"))
	}
	netdev, address, err := locate(cmp.Or(adapter.Interface, adapter.Netdev), adapter.PodIP)
	if provider == datconf.SCM && err != nil && adapter.Interface == "" {
		netdev, address, err = locate("", adapter.PodIP) // scm connects over TCP, so any network will do
	}
	if err != nil {
		return nil, setupFailure(cause.NoAddress, err)
	}
	target := datconf.Params{Netdev: netdev}
	if provider == datconf.SCM {
		target = datconf.Params{Device: adapter.Device, Port: int(adapter.Port)}
	}
	path, err := writeDatConf(datconf.NewEntry(iaName, provider, target.String()))
	if err != nil {
		return nil, setupFailure(cause.Internal, fmt.Errorf("write dat.conf: %w", err))
	}
	return &stockSetup{path, netdev, address}, nil
}

func (s *stockSetup) remove() { _ = os.Remove(s.datConf) }

func (s *stockSetup) environment() []string {
	// Without DAPL_SCM_NETDEV, scm listens on the address of whichever interface comes first.
	return append(os.Environ(), "DAT_OVERRIDE="+s.datConf, "DAPL_SCM_NETDEV="+s.netdev)
}

func writeDatConf(entry datconf.Entry) (string, error) {
	content, err := datconf.Render("", []datconf.Entry{entry})
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "dat-*.conf")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Close())
}

// locate returns the interface called name with its first IPv4 address, which is the one that stock
// providers use. With no name, it returns the interface that holds podIP.
func locate(name string, podIP netip.Addr) (string, netip.Addr, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return "", netip.Addr{}, fmt.Errorf("list network interfaces: %w", err)
	}
	for _, netdev := range interfaces {
		if name != "" && netdev.Name != name {
			continue
		}
		addresses, err := netdev.Addrs()
		if err != nil {
			return "", netip.Addr{}, fmt.Errorf("list addresses of %s: %w", netdev.Name, err)
		}
		var first netip.Addr
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
				if first = cmp.Or(first, prefix.Addr()); name != "" || prefix.Addr() == podIP {
					return netdev.Name, first, nil
				}
			}
		}
	}
	return "", netip.Addr{}, fmt.Errorf("stock dapltest needs an IPv4 address on %s, and this pod has none", cmp.Or(name, "the pod's network"))
}

func setupFailure(reason cause.Cause, err error) error {
	return &dapltest.Failure{Stage: cause.StageOpen, Cause: reason, Err: err}
}
