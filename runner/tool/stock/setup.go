package stock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/tool/internal/portrange"
)

// setup is what stock dapltest needs to open one adapter.
type setup struct {
	datConf string
	netdev  string
	address netip.Addr
	adapter runnerapi.Adapter
	log     io.Writer
}

func newSetup(job runnerapi.Job) (*setup, error) {
	adapter := job.Adapter
	entry := datconf.NewEntry(iaName, datconf.Provider(adapter.Provider), adapter.IAParams)
	target, err := entry.Params()
	if err != nil {
		return nil, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	netdev, address, err := locate(cmp.Or(target.Netdev, adapter.Interface), adapter.PodIP)
	if err != nil {
		return nil, runnerapi.OpenFailure(cause.NoAddress, err)
	}
	path, err := writeDatConf(entry)
	if err != nil {
		return nil, runnerapi.OpenFailure(cause.Internal, fmt.Errorf("write dat.conf: %w", err))
	}
	return &setup{path, netdev, address, adapter, job.Log}, nil
}

func (s *setup) remove() { _ = os.Remove(s.datConf) }

func (s *setup) environment() []string {
	// Without DAPL_SCM_NETDEV, scm listens on the address of whichever interface comes first.
	return slices.Concat(os.Environ(), s.adapter.Environment, []string{datconf.OverrideVariable + "=" + s.datConf, "DAPL_SCM_NETDEV=" + s.netdev})
}

// reach tries the TCP connection that scm will make over the pod network. Were that blocked, scm
// would keep trying in silence until the test's timeout, which would look like a dead port.
func (s *setup) reach(ctx context.Context, server netip.AddrPort) error {
	const (
		portOffset = 1000
		timeout    = 5 * time.Second
	)
	if s.adapter.Provider != string(datconf.SCM) || s.adapter.Interface != "" {
		return nil
	}
	to := netip.AddrPortFrom(server.Addr(), server.Port()+portOffset)
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", to.String())
	if err != nil {
		return &runnerapi.Failure{Stage: cause.StageConnect, Cause: cause.PodNetwork, Message: fmt.Sprintf(
			"stock scm exchanges its details over the pod network: %v; allow TCP ports %d to %d between the runners",
			err, portrange.First+portOffset, portrange.First+portrange.Count+portOffset)}
	}
	return conn.Close()
}

// errNoPartition is the failure of a stock provider that has said that it uses the first partition instead.
var errNoPartition = runnerapi.OpenFailure(cause.Unsupported,
	errors.New("the port's partition table lacks the pool's pkey=; stock providers need it exactly as the table has it, with its top bit"))

func lacksPartition(line string) bool { return strings.Contains(line, "using default pkey_idx") }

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
