package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAChangeIsWritten(t *testing.T) {
	root, port := t.TempDir(), Port{Transport: "ib", Slot: "0000:18:00.0-p1", BeenUp: true, BitsPerSecond: 400e9}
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
	if loaded, err := Load(root); err != nil || loaded.Get("a") != port {
		t.Errorf("loaded %+v, %v", loaded, err)
	}

	must(t, os.Remove(filepath.Join(root, Path)))
	store.Set("a", port)
	must(t, store.Save(root))
	if _, err := os.Stat(filepath.Join(root, Path)); err == nil {
		t.Error("an unchanged store was written")
	}
}

func TestADamagedFileNamesTheRemedy(t *testing.T) {
	root := t.TempDir()
	must(t, replace(filepath.Join(root, Path), []byte(`{"ports": {`)))
	if _, err := Load(root); err == nil || !strings.Contains(err.Error(), "remove "+root) {
		t.Errorf("got %v", err)
	}
}
