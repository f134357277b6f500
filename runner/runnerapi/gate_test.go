package runnerapi

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestIdleTimeCountsFromTheEndOfTheLastCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, idle := context.WithCancel(t.Context())
		defer idle()
		_, leave, err := newGate(ctx, "uid", time.Minute, idle).enter(Key{"uid", 1, 1})
		if err != nil {
			t.Fatal(err)
		}
		begun := time.Now()
		time.AfterFunc(time.Hour, leave)
		<-ctx.Done()
		if got := time.Since(begun); got != time.Hour+time.Minute {
			t.Errorf("idle after %v", got)
		}
	})
}
