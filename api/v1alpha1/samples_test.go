package v1alpha1_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// Each folder of testdata holds what one release stored. Today's schemas and types must keep all of it.
func TestEveryReleasesResourcesOpenWhole(t *testing.T) {
	c := testenv.Client(t, testenv.Start(t))
	must(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kubedapl"}}))
	files, err := filepath.Glob("testdata/*/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d samples: %v", len(files), err)
	}
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			text, err := os.ReadFile(file)
			must(t, err)
			sample := &unstructured.Unstructured{}
			must(t, yaml.Unmarshal(text, sample))
			delete(sample.Object, "metadata")
			stored := &unstructured.Unstructured{}
			must(t, yaml.Unmarshal(text, stored))
			must(t, c.Create(t.Context(), stored))
			if status, has := sample.DeepCopy().Object["status"]; has {
				stored.Object["status"] = status
				must(t, c.Status().Update(t.Context(), stored))
			}

			typed, err := c.Scheme().New(sample.GroupVersionKind())
			must(t, err)
			must(t, c.Get(t.Context(), client.ObjectKeyFromObject(stored), typed.(client.Object)))
			typed.GetObjectKind().SetGroupVersionKind(sample.GroupVersionKind())
			read, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
			must(t, err)
			delete(read, "metadata")
			if diff := cmp.Diff(sample.Object, read); diff != "" {
				t.Errorf("-stored +read:\n%s", diff)
			}
			must(t, c.Delete(t.Context(), stored))
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
