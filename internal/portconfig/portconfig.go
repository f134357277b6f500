// Package portconfig decides how a port is opened. Pods and runners both ask it, so that a test
// uses the settings that workloads do.
package portconfig

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
)

// ErrNoNetdev is the refusal of stock cma for a port that has no network interface.
var ErrNoNetdev = errors.New("provider cma needs a network interface")

// Config is how to open one port.
type Config struct {
	// Params is for our provider. On hardware its connection manager is always set: left to each end,
	// the choice would follow that end's addresses, and two ends could differ.
	Params datconf.Params

	port v1alpha1.Port
	// netdev is the pod's own interface if it has one, and else the port's.
	netdev string
	// asked is the connection manager that the pool's params name.
	asked datconf.ConnectionManager
}

// Resolve returns the settings for port, with its pool's params. If the pod has an interface of its own
// on the port, that is opened in its place. It makes no difference whether the pod has the host's network.
func Resolve(port v1alpha1.Port, ownInterface string) (Config, error) {
	target := datconf.Params{Netdev: ownInterface, Soft: port.Transport == v1alpha1.TransportSoft}
	if ownInterface == "" && !target.Soft {
		target.Device, target.Port = port.Device, int(port.Port)
	}
	params, err := datconf.ParseParams(target.String() + " " + port.Params)
	if err != nil {
		return Config{}, fmt.Errorf("correct the params of pool %s: %w", port.Pool, err)
	}
	config := Config{port: port, netdev: cmp.Or(ownInterface, port.Netdev), asked: params.CM}
	switch {
	case params.Soft || params.CM != "":
	case params.GID != nil || params.PKey != nil: // rdma_cm takes both from an address
		params.CM = datconf.CMSocket
	case port.Transport == v1alpha1.TransportIB && ownInterface == "": // few pods have an IPoIB address
		params.CM = datconf.CMSocket
	default:
		params.CM = datconf.CMRDMA
	}
	config.Params = params
	return config, nil
}

// Stock returns the stock provider that can connect to a peer which uses c.Params, or "".
func (c Config) Stock() datconf.Provider {
	switch {
	case c.Params.CM == datconf.CMSocket && c.Params.Device != "":
		return datconf.SCM
	case c.Params.CM == datconf.CMRDMA && c.netdev != "":
		return datconf.CMA
	}
	return ""
}

// IAParams returns the ia_params of provider's dat.conf entry. Those of a stock provider hold no
// options; see [Config.Environment].
func (c Config) IAParams(provider datconf.Provider) (string, error) {
	switch {
	case provider == datconf.Go:
		return c.Params.String(), nil
	case c.Params.Soft:
		return "", fmt.Errorf("provider %s cannot open pool soft; use provider go", provider)
	case provider != datconf.CMA:
		return datconf.Params{Device: c.port.Device, Port: int(c.port.Port)}.String(), nil
	case c.netdev == "":
		return "", fmt.Errorf("%w, and %s port %d has none; load ib_ipoib, or use another provider", ErrNoNetdev, c.port.Device, c.port.Port)
	}
	return datconf.Params{Netdev: c.netdev}.String(), nil
}

// Environment returns the variables, as NAME=value, that give the pool's params to a stock provider.
// It fails if the provider cannot honour one of them.
func (c Config) Environment(provider datconf.Provider) ([]string, error) {
	var variables, refused []string
	p := c.Params
	switch provider {
	case datconf.Go:
	case datconf.CMA:
		if p.TOS != nil {
			variables = append(variables, fmt.Sprint("DAPL_CM_TOS=", *p.TOS))
		}
		// It reads DAPL_IB_PKEY and DAPL_IB_SL too, but rdma_cm sets up its queue pairs without them.
		unused := datconf.Params{GID: p.GID, SL: p.SL, PKey: p.PKey}
		if c.asked == datconf.CMSocket {
			unused.CM = c.asked
		}
		refused = strings.Fields(unused.String())
	default:
		if p.PKey != nil {
			variables = append(variables, fmt.Sprintf("DAPL_IB_PKEY=%#04x", *p.PKey)) // in host byte order
		}
		if p.SL != nil {
			variables = append(variables, fmt.Sprint("DAPL_IB_SL=", *p.SL))
		}
		if p.TOS != nil {
			variables = append(variables, fmt.Sprint("DAPL_TCLASS=", *p.TOS))
		}
		if p.TOS != nil || p.GID != nil { // both travel in the global route header
			variables = append(variables, "DAPL_GLOBAL_ROUTING=1")
		}
		if c.asked == datconf.CMRDMA {
			refused = append(refused, "cm=rdma")
		}
		if p.GID != nil && *p.GID != 0 { // it always uses the first
			refused = append(refused, fmt.Sprint("gid=", *p.GID))
		}
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("provider %s cannot honour %s in the params of pool %s; use provider go", provider, strings.Join(refused, " "), c.port.Pool)
	}
	return variables, nil
}
