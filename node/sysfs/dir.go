// Package sysfs reads what Linux shows of RDMA devices: their attributes, counters and PCIe links.
// Any file may be missing or fail to read, and then counts as empty. [TakeSnapshot] copies the same files, for reading elsewhere.
package sysfs

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Dir is a directory in sysfs. The zero value has nothing in it.
type Dir string

// Sub returns the directory at a path below d.
func (d Dir) Sub(elem ...string) Dir {
	if d == "" {
		return ""
	}
	return Dir(filepath.Join(string(d), filepath.Join(elem...)))
}

// Text reads an attribute. It takes three system calls where os.ReadFile takes nine, and an idle node does little else.
func (d Dir) Text(name string) string {
	file, err := unix.Open(string(d.Sub(name)), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(file)
	var page [4096]byte // an attribute fits in one, and comes in one read
	n, _ := unix.Read(file, page[:])
	return string(bytes.TrimSpace(page[:max(n, 0)]))
}

// Label returns the words of a numbered attribute: ACTIVE for "4: ACTIVE".
func (d Dir) Label(name string) string {
	_, label, _ := strings.Cut(d.Text(name), ": ")
	return label
}

// Number reads a decimal attribute, or a hexadecimal one with its 0x.
func (d Dir) Number(name string) (n int32, ok bool) {
	parsed, err := strconv.ParseInt(d.Text(name), 0, 32)
	return int32(parsed), err == nil
}

// count stands in for rdmamap's statistics, which report an unreadable counter as 0.
func (d Dir) count(name string) (n uint64, ok bool) {
	n, err := strconv.ParseUint(d.Text(name), 10, 64)
	return n, err == nil
}

// Has reports whether d has an entry at a path.
func (d Dir) Has(name string) bool {
	_, err := os.Lstat(string(d.Sub(name)))
	return err == nil
}

// Names lists d's entries in alphabetical order.
func (d Dir) Names() []string {
	entries, _ := os.ReadDir(string(d))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Real returns d's path without symbolic links. It is empty if d does not exist.
func (d Dir) Real() Dir {
	if d == "" {
		return ""
	}
	path, _ := filepath.EvalSymlinks(string(d))
	return Dir(path)
}

// Name returns the last element of d's path.
func (d Dir) Name() string { return filepath.Base(string(d)) }
