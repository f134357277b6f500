package runnerpod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// podUIDKey is where a TokenReview gives the pod that a token is bound to.
const podUIDKey = "authentication.kubernetes.io/pod-uid"

// Verify returns an error unless runner is the one in pod. A runner shows its token only to the
// operator's key, so whoever else takes over its address has none. Each runner's is reviewed once.
func (s *Set) Verify(ctx context.Context, pod types.UID, runner runnerapi.Credentials) error {
	if key, known := s.verified.Load(pod); known && key == runner.Key {
		return nil
	}
	if runner.Token == "" {
		return errors.New("it has no service account token; see its log")
	}
	status, err := s.manager.review(ctx, runner.Token)
	switch {
	case err != nil:
		return fmt.Errorf("review its token: %w", err)
	case !status.Authenticated || !slices.Contains(status.Audiences, runnerapi.TokenAudience):
		return errors.New("the API server refuses its token: " + cmp.Or(status.Error, "it is not a runner's"))
	case !slices.Equal(status.User.Extra[podUIDKey], []string{string(pod)}):
		return errors.New("another pod answers at its address")
	}
	s.verified.Store(pod, runner.Key)
	return nil
}

// review outlasts an API server that is away, until ctx ends with the test's deadline.
func (m *Manager) review(ctx context.Context, token string) (authenticationv1.TokenReviewStatus, error) {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{runnerapi.TokenAudience}}}
	if err := m.reviews.Acquire(ctx, 1); err != nil {
		return review.Status, err
	}
	defer m.reviews.Release(1)
	err := wait.PollUntilContextCancel(ctx, RetryInterval, true, func(ctx context.Context) (bool, error) {
		err := m.client.Create(ctx, review)
		if apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) {
			return false, err
		}
		return err == nil, nil
	})
	return review.Status, err
}
