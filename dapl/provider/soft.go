package provider

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func openSoft(params datconf.Params) (transport.Device, error) {
	cfg := iwarp.Config{Addr: params.Address, CRC: params.CRC != nil && *params.CRC}
	if !cfg.Addr.IsValid() || cfg.Addr.IsUnspecified() {
		var err error
		if cfg.Addr, err = localAddr(params.Netdev); err != nil {
			return nil, err
		}
		cfg.AnyAddr = params.Netdev == ""
	}
	return iwarp.Open(cfg)
}

// localAddr returns the best address of an interface or, without a name, of any that is up.
func localAddr(netdev string) (netip.Addr, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return netip.Addr{}, fmt.Errorf("list network interfaces: %w", err)
	}
	var addrs []netip.Addr
	for _, i := range interfaces {
		if i.Flags&net.FlagUp == 0 || netdev != "" && i.Name != netdev {
			continue
		}
		networks, err := i.Addrs()
		if err != nil {
			return netip.Addr{}, fmt.Errorf("list the addresses of %s: %w", i.Name, err)
		}
		for _, network := range networks {
			if prefix, err := netip.ParsePrefix(network.String()); err == nil {
				addrs = append(addrs, prefix.Addr().Unmap())
			}
		}
	}
	if addr, ok := bestAddr(addrs); ok {
		return addr, nil
	}
	if netdev == "" {
		netdev = "interface"
	}
	return netip.Addr{}, fmt.Errorf("%w: this network namespace has no %s that is up with an IP address; see `ip address`", dapl.ErrNoAddress, netdev)
}

// bestAddr prefers what other machines can reach, and then IPv4, which C programs need.
func bestAddr(addrs []netip.Addr) (netip.Addr, bool) {
	for _, good := range []func(netip.Addr) bool{
		func(a netip.Addr) bool { return a.Is4() && a.IsGlobalUnicast() },
		netip.Addr.IsGlobalUnicast,
		netip.Addr.Is4,
		netip.Addr.IsLoopback,
	} {
		if i := slices.IndexFunc(addrs, good); i >= 0 {
			return addrs[i], true
		}
	}
	return netip.Addr{}, false
}

// resolveHostname follows stock cma in taking this machine's name for its address.
func resolveHostname(params datconf.Params) (datconf.Params, error) {
	if !isHostname(params.Netdev) {
		return params, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", params.Netdev)
	if err != nil {
		return params, fmt.Errorf("%w: %w; name an interface or address instead", dapl.ErrNoAddress, err)
	}
	params.Netdev, params.Address = "", addrs[0].Unmap()
	return params, nil
}

func isHostname(name string) bool {
	if hostname, _ := os.Hostname(); name == "" || name != hostname {
		return false
	}
	_, err := net.InterfaceByName(name)
	return err != nil
}
