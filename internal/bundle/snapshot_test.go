package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func snapshotOf(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var data bytes.Buffer
	compressed, err := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	must(t, err)
	archive := tar.NewWriter(compressed)
	for _, header := range headers {
		must(t, archive.WriteHeader(&header))
	}
	_ = archive.Close() // fails after a file whose content is left out
	must(t, compressed.Close())
	return data.Bytes()
}

func dirEntry(name string) tar.Header  { return tar.Header{Typeflag: tar.TypeDir, Name: name} }
func fileEntry(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name} }
func linkEntry(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func TestUnpackingRefuses(t *testing.T) {
	for name, tc := range map[string]struct {
		entries []tar.Header
		want    string
	}{
		"a path above":          {[]tar.Header{fileEntry("sys/../../a")}, "the path leaves the root"},
		"an absolute path":      {[]tar.Header{fileEntry("/a")}, "the path leaves the root"},
		"a link above":          {[]tar.Header{dirEntry("sys"), linkEntry("sys/a", "../..")}, "leaves the root"},
		"an absolute link":      {[]tar.Header{linkEntry("sys", "/sys")}, "leaves the root"},
		"a link below a link":   {[]tar.Header{linkEntry("a", "."), linkEntry("a/b", "..")}, "not in a directory"},
		"a link made directory": {[]tar.Header{linkEntry("a", "."), dirEntry("a"), linkEntry("a/b", "..")}, "file exists"},
		"a file over a link":    {[]tar.Header{linkEntry("a", "b"), fileEntry("a")}, "file exists"},
		"a hard link":           {[]tar.Header{{Typeflag: tar.TypeLink, Name: "a", Linkname: "../a"}}, "not a file"},
		"a pipe":                {[]tar.Header{{Typeflag: tar.TypeFifo, Name: "a"}}, "not a file"},
		"a huge file":           {[]tar.Header{{Typeflag: tar.TypeReg, Name: "a", Size: maxUnpackedBytes + 1}}, "limit of 256 MiB"},
		"a long path":           {[]tar.Header{fileEntry(strings.Repeat("a/", maxPathBytes) + "a")}, "limit of 1024 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			outer := t.TempDir()
			root := filepath.Join(outer, "root")
			must(t, os.Mkdir(root, 0o700))
			wantError(t, UnpackSnapshot(t.Context(), bytes.NewReader(snapshotOf(t, tc.entries...)), root), tc.want)
			wantFiles(t, outer, 1)
		})
	}
}

// As written, the second link would lead through the first to the root's parent.
func TestALinkCannotClimbThroughAnother(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	must(t, UnpackSnapshot(t.Context(), bytes.NewReader(snapshotOf(t, linkEntry("here", "."), linkEntry("out", "here/.."))), root))
	if got, err := filepath.EvalSymlinks(filepath.Join(root, "out")); got != root {
		t.Errorf("the link leads to %s (%v)", got, err)
	}
}

func TestCheckingASnapshot(t *testing.T) {
	whole := snapshotOf(t, dirEntry("sys"))
	must(t, checkSnapshot(whole))
	wantError(t, checkSnapshot(whole[:len(whole)-1]), "unexpected EOF")
	wantError(t, checkSnapshot(snapshotOf(t, slices.Repeat([]tar.Header{dirEntry(".")}, maxEntries+1)...)), "limit of 200000 entries")

	var zeros bytes.Buffer
	compressed := gzip.NewWriter(&zeros)
	_, err := compressed.Write(make([]byte, 1<<20))
	must(t, err)
	must(t, compressed.Close())
	wantError(t, checkSnapshot(slices.Concat(whole, bytes.Repeat(zeros.Bytes(), maxUnpackedBytes>>20))), "limit of 256 MiB")
}
