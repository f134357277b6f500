package sysfs

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// parallelDevices is how many devices a snapshot reads at once.
const parallelDevices = 8

// A Snapshot is a copy of the files that describe a machine's RDMA devices.
type Snapshot struct {
	// Incomplete says, if it is not nil, what could not be read.
	Incomplete error

	entries map[string]entry
}

// TakeSnapshot copies from the machine whose sys/ is in root, and adds the extra files, which are outside sys/.
// It waits for each device for timeout at most, and for none after ctx ends. A read of sysfs cannot be
// interrupted, so a device that hangs keeps a goroutine, and the snapshot has what came before.
func TakeSnapshot(ctx context.Context, root string, timeout time.Duration, extra ...string) (Snapshot, error) {
	root, err := filepath.Abs(root)
	if err == nil {
		_, err = os.Stat(filepath.Join(root, "sys", "class"))
	}
	if err != nil {
		return Snapshot{}, fmt.Errorf("find sysfs (the root must be the folder that holds sys/ and dev/): %w", err)
	}
	c := &copier{root: Dir(root).Real(), entries: map[string]entry{}}
	c.copy(c.root.Sub("sys", "class"))
	var problems []error
	for _, name := range extra {
		problems = append(problems, c.copyFile(name))
	}
	if !finishes(ctx, timeout, c.copyHost) {
		problems = append(problems, errors.New("the host's routes, GPUs and device nodes were not read in time; try again"))
	}
	if late := c.copyDevices(ctx, timeout); len(late) > 0 {
		const named = 8
		list := strings.Join(late[:min(len(late), named)], ", ")
		if len(late) > named {
			list += fmt.Sprintf(" and %d more", len(late)-named)
		}
		problems = append(problems, fmt.Errorf("%s did not answer in time; look for driver and firmware errors in the kernel log", list))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return Snapshot{errors.Join(problems...), maps.Clone(c.entries)}, nil
}

// copyDevices returns the names of those that it could not finish.
func (c *copier) copyDevices(ctx context.Context, timeout time.Duration) (late []string) {
	var physical, virtual []Device
	for _, d := range Devices(c.root) {
		if c.copy(d.Dir); d.Virtual() {
			virtual = append(virtual, d)
		} else {
			physical = append(physical, d)
		}
	}
	devices := slices.Concat(physical, virtual) // in case time runs out
	late = make([]string, len(devices))
	var tasks errgroup.Group
	tasks.SetLimit(parallelDevices)
	for i, d := range devices {
		tasks.Go(func() error {
			if !finishes(ctx, timeout, func() { c.copyDevice(d) }) {
				late[i] = d.Name()
			}
			return nil
		})
	}
	_ = tasks.Wait() // no task fails
	return slices.DeleteFunc(late, func(name string) bool { return name == "" })
}

// finishes reports whether read has returned in time.
func finishes(ctx context.Context, timeout time.Duration, read func()) bool {
	if ctx.Err() != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		read()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// Write writes s as a gzipped tar archive. Each directory comes before what is in it, and all links are relative.
func (s Snapshot) Write(w io.Writer) error {
	compressed := gzip.NewWriter(w)
	archive, now := tar.NewWriter(compressed), time.Now()
	for _, name := range slices.Sorted(maps.Keys(s.entries)) {
		e := s.entries[name]
		header, content := &tar.Header{Typeflag: e.kind, Name: name, Mode: 0o755, ModTime: now.Truncate(time.Second)}, ""
		var err error
		switch e.kind {
		case tar.TypeReg:
			header.Mode, header.Size, content = 0o644, int64(len(e.text)), e.text
		case tar.TypeSymlink:
			header.Linkname, err = filepath.Rel(path.Dir(name), e.text)
		}
		if err = cmp.Or(err, archive.WriteHeader(header)); err == nil {
			_, err = io.WriteString(archive, content)
		}
		if err != nil {
			return fmt.Errorf("write %s to the snapshot: %w", name, err)
		}
	}
	if err := errors.Join(archive.Close(), compressed.Close()); err != nil {
		return fmt.Errorf("write the snapshot: %w", err)
	}
	return nil
}
