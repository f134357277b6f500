package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAChangeIsWritten(t *testing.T) {
	root, port := t.TempDir(), Port{Transport: "ib", Device: "mlx5_0", BeenUp: true, BitsPerSecond: 400e9}
	store, err := Load(root)
	must(t, err)
	store.Set("a", port)

	t.Log("a failed write is tried again")
	obstacle := filepath.Join(root, "var")
	must(t, os.WriteFile(obstacle, nil, 0o600))
	if store.Save(root) == nil {
		t.Fatal("saved below a file")
	}
	must(t, os.Remove(obstacle))
	must(t, store.Save(root))
	if loaded, err := Load(root); err != nil || !cmp.Equal(loaded.Ports["a"], port) {
		t.Errorf("loaded %+v, %v", loaded, err)
	}

	must(t, os.Remove(filepath.Join(root, Path)))
	store.Set("a", port)
	must(t, store.Save(root))
	if _, err := os.Stat(filepath.Join(root, Path)); err == nil {
		t.Error("an unchanged store was written")
	}
}

func TestEachRequestToForgetIsCarriedOutOnce(t *testing.T) {
	root, store := t.TempDir(), Store{}
	for _, step := range []struct {
		second    int64
		forgotten bool
	}{{10, true}, {10, false}, {5, true}} {
		store.Set("a", Port{BeenUp: true})
		must(t, store.Save(root))
		var err error
		store, err = Load(root)
		must(t, err)
		store.Follow(v1alpha1.RDMANodeSpec{Forget: []v1alpha1.ForgetRequest{{Slot: "a", Time: metav1.NewTime(time.Unix(step.second, 0))}}})
		if kept := store.Ports["a"].BeenUp; kept == step.forgotten {
			t.Errorf("%+v: the port is kept: %t", step, kept)
		}
	}
}

func TestADamagedFileNamesTheRemedy(t *testing.T) {
	root := t.TempDir()
	must(t, replace(filepath.Join(root, Path), []byte(`{"ports": {`)))
	if _, err := Load(root); err == nil || !strings.Contains(err.Error(), "remove "+root) {
		t.Errorf("got %v", err)
	}
}
