package nodeverdict

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
)

// Recorder writes verdicts. It is safe for concurrent use.
type Recorder struct {
	// Client reads from a cache, and Live from the API server.
	Client client.Client
	Live   client.Reader
}

// Record writes each verdict to its node's RDMANode, if it has one. After an error it can be called again.
func (r Recorder) Record(ctx context.Context, verdicts map[string]Verdict) error {
	var writes errgroup.Group
	writes.SetLimit(owned.ParallelWrites)
	for node, verdict := range verdicts {
		writes.Go(func() error {
			// A cached copy is good enough for a write, which fails if it is stale, but not for deciding against one.
			written, err := r.write(ctx, r.Client, node, verdict)
			if !written {
				err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
					_, err := r.write(ctx, r.Live, node, verdict)
					return err
				})
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("write the verdict of RDMANode %s: %w", node, err)
			}
			return nil
		})
	}
	return writes.Wait()
}

func (r Recorder) write(ctx context.Context, from client.Reader, node string, verdict Verdict) (written bool, err error) {
	var seen v1alpha1.RDMANode
	if err := from.Get(ctx, client.ObjectKey{Name: node}, &seen); err != nil {
		return false, err
	}
	wanted := seen.DeepCopy()
	if verdict.apply(&wanted.Status); equality.Semantic.DeepEqual(wanted.Status, seen.Status) {
		return false, nil
	}
	err = r.Client.Status().Patch(ctx, wanted, client.MergeFromWithOptions(&seen, client.MergeFromWithOptimisticLock{}))
	return err == nil, err
}
