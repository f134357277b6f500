package perftest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/linkstate"
	"github.com/kubedapl/kubedapl/internal/numa"
	"github.com/kubedapl/kubedapl/internal/perftest"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// An end is one side of a run: its command, and how that reaches the port.
//
// On InfiniBand and RoCE the ends exchange their details over the pod network, whatever the pool's cm=. With
// rdma_cm, perftest binds its queue pairs to no address, and so would test whichever port the routes prefer.
// iWARP has no other way to connect.
type end struct {
	perftest.Command

	log         io.Writer
	options     []string
	roce, iwarp bool
	software    bool
	// address is where a server listens.
	address netip.Addr
	// node has the processors beside the adapter. From the other socket, a good port can miss its line rate.
	node numa.Node
}

// choosePath sets the options that select the adapter's port, and the pool's settings on it.
func (e *end) choosePath(root sysfs.Dir, adapter runnerapi.Adapter) (sysfs.Port, error) {
	params, err := datconf.ParseParams(adapter.IAParams)
	if err == nil && adapter.Soft {
		err = errors.New("perftest needs an RDMA device, and pool soft has none; name a hardware pool")
	}
	if err != nil {
		return sysfs.Port{}, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	device, number := portOf(root, adapter)
	port := device.Port(number)
	e.iwarp = device.Label("node_type") == "RNIC"
	e.roce = !e.iwarp && port.Text("link_layer") == "Ethernet"
	e.software = device.Software()
	e.address, e.node = adapter.PodIP, numa.Of(string(root.Sub("sys")), device.Name())
	e.options = []string{"--CPU-freq", "--ib-dev=" + device.Name(), fmt.Sprint("--ib-port=", number)}
	if !e.Latency {
		e.options = append(e.options, "--noPeak") // which takes minutes to work out on many queue pairs
	}
	if e.roce && e.software {
		// rxe resends for ever, and Linux 6.12 panics if a queue pair is destroyed while its packets keep waiting for ARP.
		// Resending after 4.3 s lets ARP fail, which takes 3.
		e.options = append(e.options, "--qp-timeout=20")
	}
	if port.State() == linkstate.Down {
		return port, runnerapi.OpenFailure(cause.LinkDown, fmt.Errorf("%s port %d is DOWN; check its cable and switch port", device.Name(), number))
	}
	// An IPoIB interface stands for its partition.
	if pkey, ok := root.Sub("sys", "class", "net", adapter.Interface).Number("pkey"); ok && params.PKey == nil {
		params.PKey = new(uint16(pkey))
	}
	if e.iwarp {
		err = e.useRDMACM(cmp.Or(adapter.Interface, port.Netdev()), params)
	} else {
		err = e.useSocket(port, adapter.Interface, params)
	}
	if e.address.Is6() {
		e.options = append(e.options, "--ipv6-addr")
	}
	return port, err
}

// portOf returns the port behind the pod's own interface, which may be a virtual function's, or else the adapter's.
func portOf(root sysfs.Dir, adapter runnerapi.Adapter) (sysfs.Device, int32) {
	if adapter.Interface != "" {
		for _, device := range sysfs.Devices(root) {
			for _, number := range device.PortNumbers() {
				if device.Virtual() && device.Port(number).Netdev() == adapter.Interface {
					return device, number
				}
			}
		}
	}
	return sysfs.DeviceAt(root, adapter.Device), adapter.Port
}

func (e *end) useSocket(port sysfs.Port, netdev string, params datconf.Params) error {
	switch {
	case params.GID != nil:
		e.options = append(e.options, fmt.Sprint("--gid-index=", *params.GID))
	case e.roce:
		index, found := port.RoCEGID(netdev)
		if !found {
			return runnerapi.OpenFailure(cause.NoAddress, fmt.Errorf("%s has no RoCE v2 GID with an address in this network namespace", port.Device().Name()))
		}
		e.options = append(e.options, fmt.Sprint("--gid-index=", index))
	case params.TOS != nil: // which travels in the global route header
		e.options = append(e.options, "--gid-index=0")
	}
	if params.TOS != nil {
		e.options = append(e.options, fmt.Sprint("--tclass=", *params.TOS))
	}
	if params.SL != nil {
		e.options = append(e.options, fmt.Sprint("--sl=", *params.SL))
	}
	if params.PKey != nil {
		index, found := port.PKeyIndex(*params.PKey)
		if !found {
			return runnerapi.OpenFailure(cause.Unsupported, fmt.Errorf("the partition table of %s lacks pkey=%#04x", port.Device().Name(), *params.PKey))
		}
		e.options = append(e.options, fmt.Sprint("--pkey_index=", index))
	}
	return nil
}

func (e *end) useRDMACM(netdev string, params datconf.Params) error {
	e.options = append(e.options, "--rdma_cm")
	if params.TOS != nil {
		e.options = append(e.options, fmt.Sprint("--tos=", *params.TOS))
	}
	var addresses []net.Addr
	link, err := net.InterfaceByName(netdev)
	if err == nil {
		addresses, err = link.Addrs()
	}
	for _, address := range addresses { // IPv4 comes first
		if prefix, _ := netip.ParsePrefix(address.String()); prefix.Addr().IsGlobalUnicast() {
			e.address = prefix.Addr()
			return nil
		}
	}
	return runnerapi.OpenFailure(cause.NoAddress, fmt.Errorf("interface %s: %w", netdev, cmp.Or(err, errors.New("it has no IP address"))))
}

// checkRoute refuses to measure another port in the place of this one. It sends nothing.
func (e *end) checkRoute(server netip.AddrPort) error {
	if !e.iwarp {
		return nil
	}
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(server))
	if err != nil {
		return runnerapi.OpenFailure(cause.NoAddress, err)
	}
	defer conn.Close()
	if source := conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(); source != e.address {
		return runnerapi.OpenFailure(cause.Unsupported, fmt.Errorf(
			"perftest would reach %v from %v, not from this port's %v; give each rail a subnet of its own, or use tool dapltest", server.Addr(), source, e.address))
	}
	return nil
}

func (e *end) words(more []string) []string { return slices.Concat(e.Words(), e.options, more) }

// connectTimeout allows for CUDA, which without persistence mode takes seconds to start for each of a node's GPUs.
func (e *end) connectTimeout() time.Duration {
	if e.GPU != nil {
		return 2 * time.Minute
	}
	return 30 * time.Second
}
