package bundle

import (
	"archive/zip"
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/internal/display"
)

// maxIndexBytes bounds the archive's index, which is held in memory, and the manifest. It is enough for 10,000 nodes.
const maxIndexBytes = 16 << 20

var errPipe = errors.New("a bundle cannot be read from a pipe; give the name of its file")

// IsNext reports whether what follows in r begins as a bundle does.
func IsNext(r *bufio.Reader) bool {
	magic, _ := r.Peek(4)
	return string(magic) == "PK\x03\x04"
}

// A Reader reads the parts of a bundle.
type Reader struct {
	Manifest

	parts map[string]*zip.File
}

// NewReader reads the index and manifest of the bundle in from, which must be a file and stay open.
func NewReader(from io.Reader) (*Reader, error) {
	file, ok := from.(*os.File)
	if !ok {
		return nil, errPipe
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errPipe
	case info.Size() > MaxBytes:
		return nil, errors.New("the bundle is above the limit of 1 GiB")
	}
	source := &limitedReaderAt{file, maxIndexBytes}
	archive, err := zip.NewReader(source, info.Size())
	if err != nil {
		return nil, fmt.Errorf("open the bundle (is it whole?): %w", err)
	}
	source.left = math.MaxInt64
	r := &Reader{parts: map[string]*zip.File{}}
	for _, part := range archive.File {
		if !fs.ValidPath(strings.TrimSuffix(part.Name, "/")) {
			return nil, fmt.Errorf("the path %.200q leaves the bundle", part.Name)
		}
		r.parts[part.Name] = part
	}
	text, err := r.ReadPart(manifestPart, maxIndexBytes)
	if err == nil {
		err = json.Unmarshal(text, &r.Manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("this is not an archive of kubectl dapl bundle: %w", err)
	}
	if r.Format != Format {
		return nil, fmt.Errorf("the bundle has format %d, and this release reads %d; use the release that wrote it, %.80q", r.Format, Format, r.Kubedapl)
	}
	return r, nil
}

type limitedReaderAt struct {
	io.ReaderAt

	left int64
}

func (l *limitedReaderAt) ReadAt(p []byte, offset int64) (int, error) {
	if l.left -= int64(len(p)); l.left < 0 {
		return 0, fmt.Errorf("its index is above the limit of %d MiB", maxIndexBytes>>20)
	}
	return l.ReaderAt.ReadAt(p, offset)
}

// Has reports whether the bundle holds a part.
func (r *Reader) Has(part string) bool { return r.parts[folder+part] != nil }

// Lacks says why all or some of a part could not be collected. It is empty if nothing went wrong.
func (r *Reader) Lacks(part string) string {
	if i := slices.IndexFunc(r.Missing, func(m Missing) bool { return m.Part == part }); i >= 0 {
		return r.Missing[i].Why
	}
	return ""
}

// OpenPart opens a part of at most limit bytes. Reading it fails if it is longer than the index says.
func (r *Reader) OpenPart(part string, limit uint64) (io.ReadCloser, error) {
	file := r.parts[folder+part]
	switch why := r.Lacks(part); {
	case file == nil && why != "":
		return nil, fmt.Errorf("%.400q could not be collected: %.1000q", part, why)
	case file == nil:
		return nil, fmt.Errorf("it has no %.400q", part)
	case file.UncompressedSize64 > limit:
		return nil, fmt.Errorf("%.400q is above the limit of %d MiB", part, limit>>20)
	}
	return file.Open()
}

// ReadPart returns all of a part of at most limit bytes.
func (r *Reader) ReadPart(part string, limit uint64) ([]byte, error) {
	from, err := r.OpenPart(part, limit)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	return io.ReadAll(from)
}

// Node returns the name of one of the bundle's nodes. An empty name will do if there is only one.
func (r *Reader) Node(name string) (string, error) {
	var all []string
	for _, node := range r.Nodes {
		all = append(all, node.Name)
	}
	switch {
	case len(all) == 0:
		return "", errors.New("it holds no node")
	case name == "" && len(all) == 1:
		return all[0], nil
	case name == "":
		return "", fmt.Errorf("it holds %d nodes; choose one of %s", len(all), some(all))
	case !slices.Contains(all, name):
		return "", fmt.Errorf("it holds no node %s; choose one of %s", name, some(all))
	}
	return name, nil
}

// Test finds a test by NAME or NAMESPACE/NAME, and returns the latter. An empty name is the newest.
func (r *Reader) Test(name string) (string, error) {
	found := slices.DeleteFunc(slices.Clone(r.Tests), func(test string) bool { return test != name && !strings.HasSuffix(test, "/"+name) })
	switch {
	case len(r.Tests) == 0:
		return "", errors.New("it holds no test's report")
	case name == "":
		return r.Tests[0], nil
	case len(found) == 0:
		return "", fmt.Errorf("it holds no test %s; choose one of %s", name, some(r.Tests))
	case len(found) > 1:
		return "", fmt.Errorf("it holds %d tests named %s; choose one of %s", len(found), name, some(found))
	}
	return found[0], nil
}

// some lists the first names, made safe for a terminal.
func some(names []string) string {
	const most = 30
	list := display.Line(fmt.Sprintf("%.4000s", strings.Join(names[:min(len(names), most)], ", ")))
	if len(names) > most {
		list += fmt.Sprintf(" and %d more, which its %s lists", len(names)-most, manifestPart)
	}
	return list
}
