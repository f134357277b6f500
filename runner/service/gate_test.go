package service

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func TestIdleTimeCountsFromTheEndOfTheLastSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, idle := context.WithCancel(t.Context())
		defer idle()
		gate := newGate(time.Minute, idle)
		if err := gate.enter(runnerapi.Round{}, func() {}); err != nil {
			t.Fatal(err)
		}
		begun := time.Now()
		time.AfterFunc(time.Hour, gate.leave)
		<-ctx.Done()
		if got := time.Since(begun); got != time.Hour+time.Minute {
			t.Errorf("idle after %v", got)
		}
	})
}
