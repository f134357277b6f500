package inventory

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/kubedapl/kubedapl/node/sysfs"
)

// A Function is the PCI function behind a port. Its methods read sysfs when they are called,
// so a node without selectors pays nothing for them. They return "" for a software device.
type Function struct {
	dir sysfs.Dir
	// Borrowed says that the port belongs to a subfunction of this one.
	Borrowed bool
}

// Address returns the PCI address, such as 0000:3b:00.0.
func (f Function) Address() string {
	_, name := filepath.Split(string(f.dir))
	return name
}

// Vendor returns the PCI vendor ID, such as 15b3.
func (f Function) Vendor() string { return plainID(f.dir.Text("vendor")) }

// DeviceID returns the PCI device ID, such as 1017.
func (f Function) DeviceID() string { return plainID(f.dir.Text("device")) }

// ids returns the PCI IDs of the chip, and then of the card that it is on.
func (f Function) ids() string {
	return f.Vendor() + ":" + f.DeviceID() + " " + plainID(f.dir.Text("subsystem_vendor")) + ":" + plainID(f.dir.Text("subsystem_device"))
}

// Driver returns the PCI driver's name, such as mlx5_core.
func (f Function) Driver() string {
	target, _ := os.Readlink(string(f.dir.Sub("driver")))
	_, name := filepath.Split(strings.TrimSuffix(target, "/"))
	return name
}

// FirstNetdev returns the function's alphabetically first network interface, and whether that is IPoIB.
func (f Function) FirstNetdev() (name string, ipoib bool) {
	const arphrdInfiniBand = "32"
	netdevs := f.dir.Sub("net")
	names := netdevs.Names()
	if len(names) == 0 {
		return "", false
	}
	return names[0], netdevs.Sub(names[0]).Text("type") == arphrdInfiniBand
}
