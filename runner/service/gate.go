package service

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// gate admits one session at a time, and notices when sessions have ceased.
type gate struct {
	idleTimeout time.Duration

	mu     sync.Mutex
	latest runnerapi.Round
	// stopLatest ends the session that was admitted last.
	stopLatest context.CancelFunc
	sessions   int
	idle       *time.Timer
}

func newGate(idleTimeout time.Duration, onIdle func()) *gate {
	return &gate{idleTimeout: idleTimeout, stopLatest: func() {}, idle: time.AfterFunc(idleTimeout, onIdle)}
}

// enter admits a session, which must end with leave. It calls stop when it admits the next.
func (g *gate) enter(round runnerapi.Round, stop context.CancelFunc) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if round.Attempt < g.latest.Attempt {
		return fmt.Errorf("attempt %d at round %d has been replaced by attempt %d at round %d",
			round.Attempt, round.Number, g.latest.Attempt, g.latest.Number)
	}
	g.stopLatest()
	g.latest, g.stopLatest = round, stop
	g.sessions++
	g.idle.Stop()
	return nil
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sessions--; g.sessions == 0 {
		g.idle.Reset(g.idleTimeout)
	}
}
