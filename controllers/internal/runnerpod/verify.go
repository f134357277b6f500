package runnerpod

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// Verify returns an error unless runner is the one in pod. Each runner's token is reviewed once.
func (s *Set) Verify(ctx context.Context, pod types.UID, runner runnerapi.Credentials) error {
	if key, known := s.verified.Load(pod); known && key == runner.Key {
		return nil
	}
	if err := s.manager.tokens.Verify(ctx, pod, runner.Token); err != nil {
		return err
	}
	s.verified.Store(pod, runner.Key)
	return nil
}
