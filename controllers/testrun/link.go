package testrun

import (
	"context"
	"sync"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// A link is the connection to a runner that all of a round's pairs on its node share.
type link struct {
	opened sync.Once
	client *runnerapi.Client
	err    error
}

// client returns once node's runner has answered. If the pairs did not wait for that together,
// each would make a TLS handshake of its own, and all but one would be thrown away.
func (d *driver) client(ctx context.Context, node string) (*runnerapi.Client, error) {
	l := d.linkTo(node)
	l.opened.Do(func() {
		l.client, l.err = runnerapi.NewClient(d.identity, d.identity.Runner(d.key.Test, node).Public(), d.runners[node].address)
		if l.err == nil {
			l.err = l.client.Ping(ctx)
		}
	})
	return l.client, l.err
}

func (d *driver) linkTo(node string) *link {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.links[node] == nil {
		d.links[node] = &link{}
	}
	return d.links[node]
}

func (d *driver) hangUp() {
	for _, l := range d.links {
		if l.client != nil {
			l.client.Close()
		}
	}
}
