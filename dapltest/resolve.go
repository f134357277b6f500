package dapltest

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// resolve finds the server's address, preferring one of the same family as the adapter's.
func resolve(ctx context.Context, host string, local netip.Addr) (netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap(), nil
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	switch {
	case ctx.Err() != nil && CauseOf(contextCause(ctx, ctx.Err())) != cause.Timeout:
		return netip.Addr{}, fmt.Errorf("look up %q: %w", host, contextCause(ctx, ctx.Err()))
	case err != nil && strings.Contains(err.Error(), syscall.EMFILE.Error()): // a DNSError keeps only the text, which ENFILE's starts with too
		return netip.Addr{}, causeErrorf(cause.Resources, "%v; raise ulimit -n", err)
	case err != nil:
		return netip.Addr{}, causeErrorf(cause.NoAddress, "%v; give -s the address of the server's RDMA interface", err)
	}
	sameFamily := func(addr netip.Addr) bool { return addr.Unmap().Is4() == local.Is4() }
	return addrs[max(slices.IndexFunc(addrs, sameFamily), 0)].Unmap(), nil
}
