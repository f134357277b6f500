package verbs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// A hostRoot is the folder that holds sys and dev. Its methods explain why libibverbs,
// which hides whatever it cannot use, does not offer a device.
type hostRoot string

const localHost hostRoot = "/"

const grantRemedy = "annotate the pod with kubedapl.io/rdma, or pass /dev/infiniband to the container"

func (m hostRoot) path(elements ...string) string {
	return filepath.Join(append([]string{string(m)}, elements...)...)
}

// read returns a sysfs value, or nothing: any file may be missing or unreadable.
func (m hostRoot) read(elements ...string) string {
	b, _ := os.ReadFile(m.path(elements...))
	return strings.TrimSpace(string(b))
}

func (m hostRoot) names(dir string) []string {
	entries, _ := os.ReadDir(m.path(dir))
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names
}

func (m hostRoot) devices() []string { return m.names("sys/class/infiniband") }

// uverbs returns the name of a device's node, or nothing.
func (m hostRoot) uverbs(device string) string {
	for _, node := range m.names("sys/class/infiniband_verbs") {
		if m.read("sys/class/infiniband_verbs", node, "ibdev") == device {
			return node
		}
	}
	return ""
}

// kernelDriver describes the kernel's side of a device, which the library must match.
func (m hostRoot) kernelDriver(device string) string {
	driver := "its kernel driver"
	if link, err := os.Readlink(m.path("sys/class/infiniband", device, "device/driver")); err == nil {
		driver = "kernel driver " + filepath.Base(link)
	}
	if abi := m.read("sys/class/infiniband_verbs", m.uverbs(device), "abi_version"); abi != "" {
		driver += " (ABI " + abi + ")"
	}
	return driver
}

// checkNode explains a node under /dev/infiniband that cannot be used.
func (m hostRoot) checkNode(node, module string) error {
	switch err := unix.Access(m.path("dev/infiniband", node), unix.R_OK|unix.W_OK); {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return problem(topicNode, syscall.ENODEV, "/dev/infiniband/%s is missing", node).remedy(grantRemedy + "; the host needs module " + module)
	default:
		return problem(topicNode, err, "/dev/infiniband/%s may not be opened (%v)", node, err).remedy("give it mode 0666, as rdma-core's udev rules do")
	}
}

// explainUnlisted explains a device that libibverbs does not list.
func (m hostRoot) explainUnlisted(device string) error {
	if _, err := os.Stat(m.path("sys/class/infiniband", device)); err != nil {
		return problem(topicEntry, syscall.ENODEV, "there is no RDMA device %s (the kernel has %s)", device, list(m.devices())).
			remedy("correct the name, or load the adapter's driver on the host")
	}
	node := m.uverbs(device)
	if node == "" {
		return problem(topicNode, syscall.ENODEV, "%s has no uverbs node", device).remedy("load module ib_uverbs on the host")
	}
	if err := m.checkNode(node, "ib_uverbs"); err != nil {
		return err
	}
	return problem(topicDriver, transport.ErrNoDriver, "no libibverbs driver here serves %s with %s", device, m.kernelDriver(device)).
		remedy("install ibverbs-providers in the image or, if the host runs a vendor's kernel driver, that vendor's library")
}

// explainNoDevices explains an empty list of devices, by the one that came nearest to working.
func (m hostRoot) explainNoDevices() error {
	devices := m.devices()
	if len(devices) == 0 {
		return problem(topicNode, syscall.ENODEV, "the kernel has no RDMA device").
			remedy("load the adapter's driver on the host, or use the name soft, which needs none")
	}
	for _, device := range devices {
		if err := m.explainUnlisted(device); errors.Is(err, transport.ErrNoDriver) {
			return err
		}
	}
	return m.explainUnlisted(devices[0])
}
