// Package grantpacer keeps the cost of a pod's start the same however many pods its node has.
//
// The API server's work for a write grows with the object, and an RDMANode lists every grant. So the longer
// that list is, the less often it is written. A new grant that must wait for it goes ahead in an RDMAGrant.
package grantpacer

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	// shortList is the length up to which a list is written at once. It covers a pod for each GPU.
	shortList = 8
	// intervalPerGrant is what each further grant adds to the time between two writes.
	intervalPerGrant = 500 * time.Millisecond
	parallelCreates  = 8
)

// A Pacer decides when one node's grants are written. It is for one goroutine.
type Pacer struct {
	// Node is the node's name.
	Node string
	// Create sends an RDMAGrant to the API server. It is called from several goroutines.
	Create func(context.Context, *v1alpha1.RDMAGrant) error

	nextWrite time.Time
	// sent holds the names of the RDMAGrants whose grants the list is not yet known to have.
	sent map[string]bool
}

// Postpone returns how long a change of the node's status from seen to want can wait, having sent any new
// grants ahead. Zero means that the caller must write it now, as it must after an error.
func (p *Pacer) Postpone(ctx context.Context, now time.Time, seen, want v1alpha1.RDMANodeStatus) (time.Duration, error) {
	var err error
	if added, ok := addedGrants(seen, want); ok && now.Before(p.nextWrite) {
		if err = p.send(ctx, added); err == nil {
			return p.nextWrite.Sub(now), nil
		}
	}
	p.nextWrite = now.Add(time.Duration(len(want.Grants)-shortList) * intervalPerGrant)
	return 0, err
}

// addedGrants returns the new grants that pods may be waiting for. It is not ok if RDMAGrants cannot carry the change.
func addedGrants(seen, want v1alpha1.RDMANodeStatus) (added []v1alpha1.Grant, ok bool) {
	before, after := seen.Grants, want.Grants
	seen.Grants, want.Grants = nil, nil
	if !equality.Semantic.DeepEqual(seen, want) {
		return nil, false
	}
	listed := make(map[string]bool, len(before))
	for _, grant := range before {
		listed[nameOf(grant)] = true
	}
	for _, grant := range after {
		if grant.PodUID == "" && grant.Claim == "" { // nothing waits for the grant of a claim
			return nil, false
		}
		if !listed[nameOf(grant)] && v1alpha1.ResourcePool(grant.Resource) != "" {
			added = append(added, grant)
		}
	}
	return added, true
}

func nameOf(grant v1alpha1.Grant) string {
	return v1alpha1.RDMAGrantName(grant.PodUID, grant.Container)
}

func (p *Pacer) send(ctx context.Context, grants []v1alpha1.Grant) error {
	var creates errgroup.Group
	creates.SetLimit(parallelCreates)
	sent := make(map[string]bool, len(grants))
	for _, grant := range grants {
		if sent[nameOf(grant)] = true; p.sent[nameOf(grant)] {
			continue
		}
		creates.Go(func() error {
			if err := p.Create(ctx, v1alpha1.NewRDMAGrant(p.Node, grant)); err != nil && !apierrors.IsAlreadyExists(err) {
				return fmt.Errorf("create the RDMAGrant of pod %s/%s: %w", grant.Namespace, grant.Pod, err)
			}
			return nil
		})
	}
	if err := creates.Wait(); err != nil {
		return err
	}
	p.sent = sent
	return nil
}
