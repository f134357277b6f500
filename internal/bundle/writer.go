package bundle

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// ErrFull refuses a part that could take the bundle past [MaxBytes]. Smaller parts may still fit.
var ErrFull = errors.New("the bundle would pass its limit of 1 GiB; ask for fewer nodes or tests")

// A Writer streams parts to a temporary file, which gets its name only when it is whole. Parts may be added concurrently.
type Writer struct {
	path string
	// room is the most that the parts may take, which leaves the rest to the manifest and the index.
	room int64

	mu      sync.Mutex
	file    *os.File
	archive *zip.Writer
	// failed is the first error in writing, after which the archive is of no use.
	failed error
}

// Create begins a bundle at a path that must be free. The caller must call Discard, also after Finish.
func Create(path string) (*Writer, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, errTaken(path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".kubedapl-bundle-*.partial")
	if err != nil {
		return nil, fmt.Errorf("create %s: %w", path, err)
	}
	return &Writer{path: path, room: MaxBytes - 2*maxIndexBytes, file: file, archive: zip.NewWriter(file)}, nil
}

func errTaken(path string) error {
	return fmt.Errorf("%s exists; remove it, or choose another name", path)
}

// AddText adds a part, without anything in it that has the form of a credential.
func (w *Writer) AddText(part string, text []byte) error {
	return w.add(part, redact(text), zip.Deflate, w.room)
}

// AddJSON is AddText for a value.
func (w *Writer) AddJSON(part string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return w.AddText(part, append(text, '\n'))
}

// AddSnapshot adds a node's snapshot, if that is whole and within the limits for reading it.
func (w *Writer) AddSnapshot(node string, snapshot []byte) error {
	if err := checkSnapshot(snapshot); err != nil {
		return err
	}
	return w.add(SnapshotPart(node), snapshot, zip.Store, w.room)
}

func (w *Writer) add(part string, data []byte, method uint16, room int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed == nil {
		var info fs.FileInfo
		if info, w.failed = w.file.Stat(); w.failed == nil && info.Size()+int64(len(data)) > room {
			return ErrFull
		}
	}
	if w.failed == nil {
		w.failed = w.write(&zip.FileHeader{Name: folder + part, Method: method, Modified: time.Now()}, data)
	}
	return w.failed
}

func (w *Writer) write(header *zip.FileHeader, data []byte) error {
	header.SetMode(0o644)
	to, err := w.archive.CreateHeader(header)
	if err == nil {
		_, err = to.Write(data)
	}
	return err
}

// Finish adds the manifest, gives the file its name and returns its size. It never replaces a file.
func (w *Writer) Finish(manifest Manifest) (size int64, err error) {
	manifest.Format = Format
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err == nil {
		err = w.add(manifestPart, redact(append(text, '\n')), zip.Deflate, MaxBytes)
	}
	if err == nil {
		err = errors.Join(w.archive.Close(), w.file.Sync())
	}
	info, statErr := w.file.Stat()
	if err = errors.Join(err, statErr, w.file.Close()); err != nil {
		return 0, fmt.Errorf("write %s: %w", w.path, err)
	}
	return info.Size(), w.publish()
}

// publish takes the name first, since a rename alone would replace a file, and not every file system has hard links.
func (w *Writer) publish() error {
	placeholder, err := os.OpenFile(w.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errTaken(w.path)
	}
	if err != nil {
		return fmt.Errorf("create the bundle: %w", err)
	}
	_ = placeholder.Close() // nothing was written
	if err := os.Rename(w.file.Name(), w.path); err != nil {
		return errors.Join(fmt.Errorf("name the bundle: %w", err), os.Remove(w.path))
	}
	return nil
}

// Discard removes the temporary file, unless Finish has named it.
func (w *Writer) Discard() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
