// Package portconfig decides how a port is opened. Pods, runners and the monitor all ask it, so
// that each uses the settings that workloads do.
package portconfig

import (
	"cmp"
	"errors"
	"fmt"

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
	if !params.Soft && params.CM == "" {
		params.CM = defaultCM(params, port.Transport)
	}
	config.Params = params
	return config, nil
}

// CheckParams reports whether the params of a pool can be resolved.
func CheckParams(pool, params string) error {
	port := v1alpha1.Port{Device: "device", Port: 1, Pool: pool, Params: params}
	if pool == v1alpha1.PoolSoft {
		port.Transport = v1alpha1.TransportSoft
	}
	_, err := Resolve(port, "")
	return err
}

func defaultCM(params datconf.Params, transport v1alpha1.Transport) datconf.ConnectionManager {
	if params.GID != nil || params.PKey != nil {
		return datconf.CMSocket // rdma_cm takes both from an address
	}
	if transport == v1alpha1.TransportIB && params.Netdev == "" {
		return datconf.CMSocket // few pods have an IPoIB address
	}
	return datconf.CMRDMA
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
