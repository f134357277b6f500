package plugincmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/kubedapl/kubedapl/deviceplugin"
	"github.com/kubedapl/kubedapl/internal/bundle"
)

const (
	// archiveTimeout bounds the work on an archive, whose links could make a few files look like millions of ports.
	archiveTimeout = 5 * time.Minute
)

var errNotABundle = errors.New("--node chooses a node of a bundle, and --root names none; leave it out")

// discoverInArchive unpacks a bundle's node or a snapshot into a temporary folder, and looks there.
func (s source) discoverInArchive(ctx context.Context, warnings io.Writer) (discovery, error) {
	dir, err := os.MkdirTemp("", "kubedapl-discover-")
	if err != nil {
		return discovery{}, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeoutCause(ctx, archiveTimeout, fmt.Errorf("it takes more than the limit of %v", archiveTimeout))
	defer cancel()
	unpacked, err := s.unpack(ctx, dir, warnings)
	if err != nil {
		return discovery{}, err
	}
	var found discovery
	done := make(chan error, 1)
	go func() {
		var err error
		found, err = unpacked.discoverInFolder()
		done <- err
	}()
	select {
	case err := <-done:
		return found, err
	case <-ctx.Done():
		return discovery{}, context.Cause(ctx)
	}
}

func (s source) unpack(ctx context.Context, dir string, warnings io.Writer) (source, error) {
	unpacked := source{root: filepath.Join(dir, "root"), settingsFile: s.settingsFile}
	if err := os.Mkdir(unpacked.root, 0o700); err != nil {
		return source{}, err
	}
	file, err := os.Open(s.root)
	if err != nil {
		return source{}, err
	}
	defer file.Close()
	if start := bufio.NewReader(file); !bundle.IsNext(start) {
		if s.node != "" {
			return source{}, errNotABundle
		}
		err := bundle.UnpackSnapshot(ctx, start, unpacked.root)
		if errors.Is(err, bundle.ErrNotASnapshot) {
			err = errors.New("it is neither a bundle nor a snapshot; give one of those, or the folder that holds sys/ and dev/")
		}
		return unpacked, err
	}

	archive, err := bundle.NewReader(file)
	if err != nil {
		return source{}, err
	}
	node, err := archive.Node(s.node)
	if err != nil {
		return source{}, fmt.Errorf("--node: %w", err)
	}
	snapshot, err := archive.OpenPart(bundle.SnapshotPart(node), bundle.MaxSnapshotBytes)
	if err != nil {
		return source{}, err
	}
	defer snapshot.Close()
	if why := archive.Lacks(bundle.SnapshotPart(node)); why != "" {
		fmt.Fprintf(warnings, "Warning: when the bundle was made, this went wrong: %.1000q\n", why)
	}
	if unpacked.settingsFile == "" {
		if unpacked.settingsFile, err = unpackSettings(archive, dir, warnings); err != nil {
			return source{}, err
		}
	}
	return unpacked, bundle.UnpackSnapshot(ctx, snapshot, unpacked.root)
}

// unpackSettings returns the path of the cluster's own settings, on which its pools depend.
func unpackSettings(archive *bundle.Reader, dir string, warnings io.Writer) (string, error) {
	if !archive.Has(bundle.SettingsPart) {
		fmt.Fprintln(warnings, "Warning: the bundle lacks the cluster's settings, so these are the built-in pools; --config gives others.")
		return "", nil
	}
	text, err := archive.ReadPart(bundle.SettingsPart, deviceplugin.MaxSettingsBytes)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, bundle.SettingsPart)
	return path, os.WriteFile(path, text, 0o600)
}
