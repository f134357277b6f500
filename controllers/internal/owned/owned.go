// Package owned names the reports and runner pods of a DaplTest.
package owned

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// ParallelWrites is how many of a test's objects are written at once.
const ParallelWrites = 16

// Meta returns the metadata of an object that is deleted with test.
func Meta(test *v1alpha1.DaplTest, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       test.Namespace,
		Name:            Name(test, suffix),
		Labels:          map[string]string{v1alpha1.LabelTest: test.Name, v1alpha1.LabelTestUID: string(test.UID)},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(test, v1alpha1.GroupVersion.WithKind("DaplTest"))},
	}
}

// Name includes some of the UID, since an earlier test of the same name may not be collected yet.
func Name(test *v1alpha1.DaplTest, suffix string) string {
	return fmt.Sprintf("%s-%.8s-%s", test.Name, test.UID, suffix)
}
