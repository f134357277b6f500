// Package podtoken checks that the program which answers at a pod's address is that pod's.
package podtoken

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	// podUIDKey is where a TokenReview gives the pod that a token is bound to.
	podUIDKey     = "authentication.kubernetes.io/pod-uid"
	retryInterval = 2 * time.Second
)

// Reviewer is safe for concurrent use.
type Reviewer struct {
	client client.Writer
	// reviews bounds those in flight, since the pods of all nodes are first called at once.
	reviews *semaphore.Weighted
}

// NewReviewer returns one that creates its TokenReviews with c.
func NewReviewer(c client.Writer) *Reviewer {
	return &Reviewer{c, semaphore.NewWeighted(owned.ParallelWrites)}
}

// Verify returns an error unless token is pod's. A pod shows its token only to the operator's key, so
// whoever else takes over its address has none. Until ctx ends, it outlasts an API server that is away.
func (r *Reviewer) Verify(ctx context.Context, pod types.UID, token string) error {
	if token == "" {
		return errors.New("it has no service account token; see its log")
	}
	status, err := r.review(ctx, token)
	switch {
	case err != nil:
		return fmt.Errorf("review its token: %w", err)
	case !status.Authenticated || !slices.Contains(status.Audiences, runnerapi.TokenAudience):
		return errors.New("the API server refuses its token: " + cmp.Or(status.Error, "it is not a runner's"))
	case !slices.Equal(status.User.Extra[podUIDKey], []string{string(pod)}):
		return errors.New("another pod answers at its address")
	}
	return nil
}

func (r *Reviewer) review(ctx context.Context, token string) (authenticationv1.TokenReviewStatus, error) {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{runnerapi.TokenAudience}}}
	if err := r.reviews.Acquire(ctx, 1); err != nil {
		return review.Status, err
	}
	defer r.reviews.Release(1)
	err := wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		err := r.client.Create(ctx, review)
		if apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) {
			return false, err
		}
		return err == nil, nil
	})
	return review.Status, err
}
