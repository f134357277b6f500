package runnerapi

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// gate admits the calls of one test's latest attempt, and notices when calls have ceased.
type gate struct {
	base    context.Context
	idleFor time.Duration

	mu      sync.Mutex
	latest  Key
	attempt context.Context
	abandon context.CancelFunc
	calls   int
	idle    *time.Timer
}

func newGate(ctx context.Context, test string, idleFor time.Duration, onIdle func()) *gate {
	g := &gate{base: ctx, idleFor: idleFor, latest: Key{Test: test}, idle: time.AfterFunc(idleFor, onIdle)}
	g.attempt, g.abandon = context.WithCancel(ctx)
	return g
}

// enter admits a call, which must end with leave. The context ends when a later attempt begins.
func (g *gate) enter(key Key) (attempt context.Context, leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case key.Test != g.latest.Test:
		return nil, nil, fmt.Errorf("this runner belongs to test %s, not %s", g.latest.Test, key.Test)
	case key.Attempt > g.latest.Attempt:
		g.abandon()
		g.latest = key
		g.attempt, g.abandon = context.WithCancel(g.base)
	case key != g.latest:
		return nil, nil, fmt.Errorf("attempt %d at round %d has given way to attempt %d at round %d",
			key.Attempt, key.Round, g.latest.Attempt, g.latest.Round)
	}
	g.calls++
	g.idle.Stop()
	return g.attempt, g.leave, nil
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.calls--; g.calls == 0 {
		g.idle.Reset(g.idleFor)
	}
}
