package runnerpod

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/owned"
	"github.com/kubedapl/kubedapl/controllers/internal/podtoken"
)

const testIndex = "dapltest"

// Manager reads and writes the runner pods of all tests. It is safe for concurrent use.
type Manager struct {
	client client.Client
	live   client.Reader
	config Config
	tokens *podtoken.Reviewer
}

// NewManager returns a Manager whose client reads from the cache that indexer belongs to.
func NewManager(ctx context.Context, c client.Client, live client.Reader, indexer client.FieldIndexer, config Config) (*Manager, error) {
	err := indexer.IndexField(ctx, &corev1.Pod{}, testIndex, func(pod client.Object) []string {
		if uid := pod.GetLabels()[v1alpha1.LabelTestUID]; uid != "" {
			return []string{uid}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("index runner pods: %w", err)
	}
	return &Manager{c, live, config, podtoken.NewReviewer(c)}, nil
}

// NewSet returns the Set for one test.
func (m *Manager) NewSet() *Set { return &Set{manager: m, members: map[string]*member{}} }

// Remove deletes all of test's runners.
func (m *Manager) Remove(ctx context.Context, test *v1alpha1.DaplTest) error {
	pods, err := m.pods(ctx, test)
	if err != nil {
		return err
	}
	return m.delete(ctx, slices.Collect(maps.Values(pods)))
}

// pods returns test's pods by name. They belong to the cache and must not be changed.
func (m *Manager) pods(ctx context.Context, test *v1alpha1.DaplTest) (map[string]*corev1.Pod, error) {
	var list corev1.PodList
	err := m.client.List(ctx, &list, client.InNamespace(test.Namespace),
		client.MatchingFields{testIndex: string(test.UID)}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("list runners: %w", err)
	}
	pods := make(map[string]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		if pod := &list.Items[i]; metav1.IsControlledBy(pod, test) {
			pods[pod.Name] = pod
		}
	}
	return pods, nil
}

func (m *Manager) delete(ctx context.Context, pods []*corev1.Pod) error {
	var writes errgroup.Group
	writes.SetLimit(owned.ParallelWrites)
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		writes.Go(func() error {
			err := m.client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})
			if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
				return fmt.Errorf("delete runner %s: %w", pod.Name, err)
			}
			return nil
		})
	}
	return writes.Wait()
}
