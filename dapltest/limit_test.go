package dapltest

import (
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func TestFindLimitReachesTheMaximumOfEachResource(t *testing.T) {
	cmd, err := args.Parse([]string{"-TL", "-w2", "-m20"})
	if err != nil {
		t.Fatal(err)
	}
	addr := loopbackAddr()
	for _, resource := range cmd.Resources {
		limit, err := FindLimit(t.Context(), func() (*dapl.IA, error) { return openSoftAt(addr) }, cmd, resource)
		if reached := limit.Reached == 20 || resource == args.LimitLMRSize && limit.Reached >= 1<<20; err != nil || !reached || limit.Refusal != nil {
			t.Errorf("got %+v, %v", limit, err)
		}
	}
}

func TestFindLimitReportsWhyItStopped(t *testing.T) {
	left := 4
	open := func() (*dapl.IA, error) {
		if left--; left < 0 {
			return nil, dapl.InsufficientResources
		}
		return openSoftAt(loopbackAddr())
	}
	limit, err := FindLimit(t.Context(), open, args.New(args.Limit), args.LimitIA)
	if err != nil || limit.Reached != 3 || limit.Refusal == nil {
		t.Errorf("got %+v, %v", limit, err)
	}
	_, err = FindLimit(t.Context(), open, args.New(args.Limit), args.LimitIA)
	wantFailure(t, err, cause.StageOpen, cause.Resources)
}
