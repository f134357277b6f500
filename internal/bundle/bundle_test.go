package bundle

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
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

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func wantFiles(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) != want {
		t.Errorf("the folder has %v, want %d files", entries, want)
	}
}

func open(t *testing.T, path string) (*Reader, error) {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return NewReader(file)
}

func TestAWriterReplacesNothingAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "bundle.zip")
	w, err := Create(path)
	must(t, err)
	must(t, w.AddText("a.log", []byte("a")))
	w.Discard()
	wantFiles(t, dir, 0)

	w, err = Create(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte("made meanwhile"), 0o600))
	_, err = w.Finish(Manifest{})
	wantError(t, err, "exists; remove it")
	w.Discard()
	_, err = Create(path)
	wantError(t, err, "exists; remove it")
	if text, _ := os.ReadFile(path); string(text) != "made meanwhile" {
		t.Errorf("the other file now has %q", text)
	}
	wantFiles(t, dir, 1)
}

func TestAFailedWriteMakesNoBundle(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(filepath.Join(dir, "bundle.zip"))
	must(t, err)
	must(t, w.file.Close())
	w.file, err = os.Open(w.file.Name()) // read-only
	must(t, err)
	w.archive = zip.NewWriter(w.file)
	_, err = w.Finish(Manifest{})
	wantError(t, err, "write "+dir)
	w.Discard()
	wantFiles(t, dir, 0)
}

func TestAFullBundleStillTakesSmallParts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bundle.zip")
	w, err := Create(path)
	must(t, err)
	defer w.Discard()
	w.room = 1500 << 10
	noise := make([]byte, 1<<20)
	_, _ = rand.Read(noise)
	must(t, w.AddText("first", noise))
	if err := w.AddText("second", noise); !errors.Is(err, ErrFull) {
		t.Errorf("got %v, want ErrFull", err)
	}
	must(t, w.AddText("third", []byte("3")))
	_, err = w.Finish(Manifest{})
	must(t, err)
	r, err := open(t, path)
	must(t, err)
	if text, err := r.ReadPart("third", 1); string(text) != "3" || r.Has("second") {
		t.Errorf("got %q and %v, and the refused part: %t", text, err, r.Has("second"))
	}
	_, err = r.ReadPart("first", 1<<19)
	wantError(t, err, "above the limit")
}

func TestRedact(t *testing.T) {
	const key = "-----BEGIN EC PRIVATE KEY-----\nMHcC+/\nAQ==\n-----END EC PRIVATE KEY-----"
	for text, want := range map[string]string{
		"key " + key + " read":                          "key REDACTED read",
		"cut: " + key[:36]:                              "cut: REDACTED",
		`token "eyJhbGciOiJSUzI1.eyJhdWQiOlsi.c2ln-_x"`: `token "REDACTED"`,
		"Authorization: Bearer abc.def\nnext":           "Authorization: Bearer REDACTED\nnext",
		"dial https://me:hunter2@proxy:3128/a@b":        "dial https://REDACTED@proxy:3128/a@b",
		"https://10.0.0.1:443/api image@sha256:00":      "https://10.0.0.1:443/api image@sha256:00",
	} {
		quoted, err := json.Marshal(text)
		must(t, err)
		var fromJSON string
		must(t, json.Unmarshal(redact(quoted), &fromJSON))
		if got := string(redact([]byte(text))); got != want || fromJSON != want {
			t.Errorf("%q became %q, and in JSON %q; want %q", text, got, fromJSON, want)
		}
	}
}

func TestAReaderRefuses(t *testing.T) {
	zipOf := func(parts map[string]string) []byte {
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		for name, text := range parts {
			must(t, (&Writer{archive: archive}).write(&zip.FileHeader{Name: name, Method: zip.Deflate}, []byte(text)))
		}
		must(t, archive.Close())
		return data.Bytes()
	}
	const manifest = folder + manifestPart
	longNames := map[string]string{}
	for i := range 300 {
		longNames[fmt.Sprint(i, strings.Repeat("n", 60_000))] = ""
	}
	for want, data := range map[string][]byte{
		"is it whole?":                 zipOf(map[string]string{manifest: `{"format": 1}`})[:60],
		"not an archive of":            zipOf(map[string]string{"photo.jpg": ""}),
		"has format 2":                 zipOf(map[string]string{manifest: `{"format": 2}`}),
		`"../a" leaves the bundle`:     zipOf(map[string]string{manifest: `{"format": 1}`, "../a": ""}),
		`"/etc/a" leaves the bundle`:   zipOf(map[string]string{manifest: `{"format": 1}`, "/etc/a": ""}),
		`.json" is above the limit of`: zipOf(map[string]string{manifest: strings.Repeat(" ", maxIndexBytes+1)}),
		"index is above the limit":     zipOf(longNames),
		"above the limit of 1 GiB":     nil,
	} {
		path := filepath.Join(t.TempDir(), "bundle.zip")
		must(t, os.WriteFile(path, data, 0o600))
		if data == nil {
			must(t, os.Truncate(path, MaxBytes+1))
		}
		_, err := open(t, path)
		wantError(t, err, want)
	}
}

func TestFindingATest(t *testing.T) {
	r := &Reader{Manifest: Manifest{Tests: []string{"b/nightly", "a/nightly", "a/first"}}}
	for name, want := range map[string]string{"": "b/nightly", "first": "a/first", "a/nightly": "a/nightly"} {
		if got, err := r.Test(name); got != want {
			t.Errorf("%q is %q (%v), want %s", name, got, err, want)
		}
	}
	_, err := r.Test("nightly")
	wantError(t, err, "2 tests named nightly; choose one of b/nightly, a/nightly")
	_, err = r.Test("ghtly")
	wantError(t, err, "no test ghtly")
}
