package deviceplugin

import (
	"context"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const handoverPoll = 10 * time.Millisecond

// awaitPredecessor returns true once no other plugin serves our resources, or false if ctx ends first.
//
// The kubelet fails for good a pod that arrives while its resource has no plugin, and the scheduler learns of that
// up to ten seconds late. So a rollout starts the new plugin beside the old, and it takes over as the old one exits.
func (p *Plugin) awaitPredecessor(ctx context.Context, reachesAPI func() bool, published func() *v1alpha1.RDMANode) bool {
	scanned := time.Now()
	defer p.standingBy.Store(false)
	return wait.PollUntilContextCancel(ctx, handoverPoll, true, func(ctx context.Context) (bool, error) {
		sockets, _ := filepath.Glob(filepath.Join(p.pluginDir(), socketPrefix+"*.sock")) // fails only for a bad pattern
		served := slices.ContainsFunc(sockets, func(socket string) bool {
			conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "unix", socket)
			if err == nil {
				_ = conn.Close()
			}
			return err == nil
		})
		if served && reachesAPI() && !p.standingBy.Swap(true) {
			logr.FromContextOrDiscard(ctx).Info("Standing by until the node's other plugin exits")
		}
		if served && time.Since(scanned) >= scanInterval { // so that what it takes over with is current
			scanned = time.Now()
			p.expectHolders()
			_ = p.refresh(published()) // scan reports a failure that lasts
		}
		return !served, ctx.Err()
	}) == nil
}
