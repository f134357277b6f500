// Package sysfstest builds the sys/ and dev/ of a node with RDMA adapters, laid out as Linux does.
package sysfstest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Files maps relative paths to their one line.
type Files map[string]string

// With returns f with more files added or replaced.
func (f Files) With(more Files) Files {
	merged := maps.Clone(f)
	maps.Copy(merged, more)
	return merged
}

// IB returns an active InfiniBand port.
func IB() Files {
	return Files{
		"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": "400 Gb/sec (4X NDR)", "link_layer": "InfiniBand",
		"gids/0": "fe80:0000:0000:0000:0002:c903:0012:3451",
	}
}

// Ethernet returns an active RoCE or iWARP port.
func Ethernet(netdev string) Files {
	return IB().With(Files{"rate": "100 Gb/sec (4X EDR)", "link_layer": "Ethernet", "gid_attrs/ndevs/0": netdev})
}

// Device describes an RDMA device.
type Device struct {
	Name string
	// Parent is its parent's path below the PCI root, such as 0000:3b:00.0. A software device has none.
	Parent string
	// NodeType defaults to "1: CA".
	NodeType string
	// Driver is the parent's driver.
	Driver string
	// Files are further attributes. Those under device/ are the parent's.
	Files Files
	// Ports are numbered from 1.
	Ports []Files
}

// Tree is a node's root folder.
type Tree struct {
	Root string

	t      testing.TB
	uverbs int
}

// New builds a node with rdma_cm and the devices, which get uverbs0, uverbs1... in the order given.
func New(t testing.TB, devices ...Device) *Tree {
	t.Helper()
	tree := &Tree{Root: t.TempDir(), t: t}
	tree.Write("sys/class/net/lo/type", "772")
	tree.Write("dev/infiniband/rdma_cm", "")
	for _, device := range devices {
		tree.Add(device)
	}
	return tree
}

// Add plugs a device in. It appears complete, as the link to it is made last.
func (tree *Tree) Add(device Device) {
	tree.t.Helper()
	home := filepath.Join("devices/virtual/infiniband", device.Name)
	if device.Parent != "" {
		home = filepath.Join("devices/pci0000:00", device.Parent, "infiniband", device.Name)
		tree.link("../..", filepath.Join("sys", home, "device"))
	}
	if device.Driver != "" {
		tree.link("/sys/bus/pci/drivers/"+device.Driver, filepath.Join("sys", home, "device/driver"))
	}
	files := Files{"node_type": cmp.Or(device.NodeType, "1: CA")}.With(device.Files)
	for i, port := range device.Ports {
		for name, line := range port {
			files[fmt.Sprintf("ports/%d/%s", i+1, name)] = line
		}
	}
	for name, line := range files {
		tree.Write(filepath.Join("sys", home, name), line)
	}
	for class, node := range map[string][]string{"infiniband_verbs": {"uverbs"}, "infiniband_mad": {"umad", "issm"}} {
		for _, prefix := range node {
			tree.Write(fmt.Sprintf("sys/class/%s/%s%d/ibdev", class, prefix, tree.uverbs), device.Name)
			tree.Write(fmt.Sprintf("sys/class/%s/%s%d/port", class, prefix, tree.uverbs), "1")
			tree.Write(fmt.Sprintf("dev/infiniband/%s%d", prefix, tree.uverbs), "")
		}
	}
	tree.uverbs++
	tree.link(filepath.Join("../..", home), filepath.Join("sys/class/infiniband", device.Name))
}

// Rename gives a device another name, as udev or `rdma dev set` does.
func (tree *Tree) Rename(from, to string) {
	tree.t.Helper()
	class := filepath.Join(tree.Root, "sys/class")
	files, err := filepath.Glob(filepath.Join(class, "infiniband_*/*/ibdev"))
	tree.check(err)
	for _, file := range files {
		if name, _ := os.ReadFile(file); string(name) == from+"\n" {
			tree.Write(strings.TrimPrefix(file, tree.Root), to)
		}
	}
	tree.check(os.Rename(filepath.Join(class, "infiniband", from), filepath.Join(class, "infiniband", to)))
}

// Unplug removes a device with its verbs and management nodes.
func (tree *Tree) Unplug(name string) {
	tree.t.Helper()
	link := filepath.Join(tree.Root, "sys/class/infiniband", name)
	home, err := filepath.EvalSymlinks(link)
	tree.check(err)
	tree.check(os.Remove(link))
	tree.check(os.RemoveAll(home))
	files, err := filepath.Glob(filepath.Join(tree.Root, "sys/class/infiniband_*/*/ibdev"))
	tree.check(err)
	for _, file := range files {
		if owner, _ := os.ReadFile(file); string(owner) == name+"\n" {
			tree.check(os.RemoveAll(filepath.Dir(file)))
			tree.Remove(filepath.Join("dev/infiniband", filepath.Base(filepath.Dir(file))))
		}
	}
}

// SetState changes a port's link state to a value such as "1: DOWN".
func (tree *Tree) SetState(device string, port int, state string) {
	tree.t.Helper()
	tree.Write(fmt.Sprintf("sys/class/infiniband/%s/ports/%d/state", device, port), state)
}

// Write replaces a file in one step, so that a scan never sees half of it.
func (tree *Tree) Write(path, line string) {
	tree.t.Helper()
	next := filepath.Join(tree.Root, "next")
	tree.check(os.WriteFile(next, []byte(line+"\n"), 0o600))
	tree.check(os.Rename(next, tree.prepare(path)))
}

// Remove deletes a file or folder, which must exist.
func (tree *Tree) Remove(path string) {
	tree.t.Helper()
	path = filepath.Join(tree.Root, path)
	_, err := os.Lstat(path)
	tree.check(err)
	tree.check(os.RemoveAll(path))
}

func (tree *Tree) link(target, path string) {
	tree.t.Helper()
	tree.check(os.Symlink(target, tree.prepare(path)))
}

func (tree *Tree) prepare(path string) string {
	tree.t.Helper()
	path = filepath.Join(tree.Root, path)
	tree.check(os.MkdirAll(filepath.Dir(path), 0o750))
	return path
}

func (tree *Tree) check(err error) {
	tree.t.Helper()
	if err != nil {
		tree.t.Fatalf("build sysfs: %v", err)
	}
}
