package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
)

// The limits of one node's snapshot.
const (
	// MaxSnapshotBytes is its size as stored.
	MaxSnapshotBytes = 16 << 20
	maxUnpackedBytes = 256 << 20
	maxEntries       = 200_000
	maxPathBytes     = 1024
)

// ErrNotASnapshot is for data that does not even begin as a snapshot does.
var ErrNotASnapshot = errors.New("it is not a gzipped archive")

var errUnpackedSize = fmt.Errorf("it unpacks to more than the limit of %d MiB", maxUnpackedBytes>>20)

// UnpackSnapshot writes a node's snapshot, a gzipped tar archive, into the empty directory dir.
func UnpackSnapshot(ctx context.Context, from io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = walkSnapshot(from, func(name string, header *tar.Header, content io.Reader) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			return root.Mkdir(name, 0o700)
		case tar.TypeSymlink:
			return root.Symlink(path.Clean(header.Linkname), name)
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	})
	if err != nil {
		return fmt.Errorf("unpack the snapshot: %w", err)
	}
	return nil
}

func checkSnapshot(snapshot []byte) error {
	if len(snapshot) >= MaxSnapshotBytes {
		return fmt.Errorf("the snapshot has reached the limit of %d MiB", MaxSnapshotBytes>>20)
	}
	if err := walkSnapshot(bytes.NewReader(snapshot), func(string, *tar.Header, io.Reader) error { return nil }); err != nil {
		return fmt.Errorf("check the snapshot: %w", err)
	}
	return nil
}

// walkSnapshot visits each entry that it has found safe to create, and stops at any other.
func walkSnapshot(from io.Reader, visit func(name string, header *tar.Header, content io.Reader) error) error {
	unpacked, err := gzip.NewReader(from)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotASnapshot, err)
	}
	stream := &io.LimitedReader{R: unpacked, N: maxUnpackedBytes}
	err = walkEntries(tar.NewReader(stream), visit)
	if err == nil {
		_, err = io.Copy(io.Discard, stream) // gzip's checksum is at the end
	}
	if stream.N == 0 {
		return errUnpackedSize
	}
	return err
}

func walkEntries(archive *tar.Reader, visit func(string, *tar.Header, io.Reader) error) error {
	dirs := map[string]bool{".": true}
	room := int64(maxUnpackedBytes) // a sparse file is larger than its part of the stream
	for range maxEntries + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if room -= header.Size; room < 0 {
			return errUnpackedSize
		}
		name := path.Clean(header.Name)
		if name == "." {
			continue
		}
		if err = checkEntry(name, header, dirs); err == nil {
			err = visit(name, header, archive)
		}
		if failed, ok := errors.AsType[*os.PathError](err); ok {
			err = failed.Err // without its path, which is not quoted
		} else if failed, ok := errors.AsType[*os.LinkError](err); ok {
			err = failed.Err
		}
		if err != nil {
			return fmt.Errorf("%.200q: %w", name, err)
		}
		if header.Typeflag == tar.TypeDir {
			dirs[name] = true
		}
	}
	return fmt.Errorf("it has more than the limit of %d entries", maxEntries)
}

// checkEntry keeps every path inside the root, also for readers that follow links. A link lies in a real directory, and its
// cleaned target has ".." only at the start, so it climbs real directories and then descends, perhaps through other such links.
func checkEntry(name string, header *tar.Header, dirs map[string]bool) error {
	switch link := header.Typeflag == tar.TypeSymlink; {
	case len(name) > maxPathBytes:
		return fmt.Errorf("the path is above the limit of %d bytes", maxPathBytes)
	case !filepath.IsLocal(name):
		return errors.New("the path leaves the root")
	case !dirs[path.Dir(name)]:
		return errors.New("it is not in a directory that the snapshot has listed before it")
	case link && (path.IsAbs(header.Linkname) || !filepath.IsLocal(path.Join(path.Dir(name), header.Linkname))):
		return fmt.Errorf("its link to %.200q leaves the root", header.Linkname)
	case !link && header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeReg:
		return errors.New("it is not a file, a directory or a symbolic link")
	}
	return nil
}
