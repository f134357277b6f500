package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/bundle"
)

// addTests takes one test at a time, since a report may have half a million results. It returns those that have a report, the newest first.
func (b *collector) addTests(ctx context.Context, count uint) []string {
	added := []string{}
	for _, listed := range b.newestTests(ctx, count) {
		name := path.Join(listed.Namespace, listed.Name)
		ok := b.part(ctx, bundle.ReportPart(name), func(part string) error {
			test := &v1alpha1.DaplTest{}
			if err := b.Get(ctx, client.ObjectKey{Namespace: listed.Namespace, Name: listed.Name}, test); err != nil {
				return fmt.Errorf("read the test: %w", err)
			}
			if err := b.archive.AddJSON(path.Join(path.Dir(part), "dapltest.json"), bareTest(test)); err != nil {
				return err
			}
			r, err := b.gather(ctx, test)
			if err != nil {
				return err
			}
			var text bytes.Buffer
			if err := r.WriteJSON(&text); err != nil {
				return err
			}
			return b.archive.AddText(part, text.Bytes())
		})
		if ok {
			added = append(added, name)
		}
	}
	return added
}

// newestTests looks in the user's namespace and in kubedapl's, which leaves out other tenants' tests.
func (b *collector) newestTests(ctx context.Context, count uint) (newest []metav1.ObjectMeta) {
	if count == 0 {
		return nil
	}
	newestFirst := func(a, b metav1.ObjectMeta) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	}
	for _, namespace := range slices.Compact([]string{b.namespace, b.system}) {
		b.part(ctx, path.Join("tests", namespace), func(string) error {
			var tests []metav1.ObjectMeta
			var page metav1.PartialObjectMetadataList
			page.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("DaplTestList"))
			err := b.listPages(ctx, &page, func() {
				for _, test := range page.Items {
					tests = append(tests, bareMeta(test.ObjectMeta))
				}
			}, client.InNamespace(namespace))
			if err != nil {
				return fmt.Errorf("list the tests: %w", err)
			}
			slices.SortFunc(tests, newestFirst)
			newest = append(newest, tests[:min(uint(len(tests)), count)]...)
			return nil
		})
	}
	slices.SortFunc(newest, newestFirst)
	return newest
}
