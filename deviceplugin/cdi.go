package deviceplugin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/version"
	cdi "tags.cncf.io/container-device-interface/specs-go"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// CDIVersion is the oldest that has all that our files need. A runtime refuses one that it does not know.
const CDIVersion = "0.5.0"

const (
	cdiKind = v1alpha1.Group + "/port"
	cdiFile = "kubedapl.json"

	umadSuffix     = "-umad"
	countersSuffix = "-counters"
	// missingVariable is all that a container gets of a port that has no device node any more.
	missingVariable = "KUBEDAPL_PORT_MISSING=1"
)

// cdiSince is the first version of each runtime that reads CDI devices from the kubelet without being configured to.
var cdiSince = map[string]*version.Version{"containerd": version.MajorMinor(2, 0), "cri-o": version.MajorMinor(1, 28)}

var notInCDIName = regexp.MustCompile(`[^\w.:-]|[^[:alnum:]]$`)

// A cdiSpec is the file that tells the runtime which device nodes open each port.
//
// The kubelet replays our answer whenever it starts a container again, also after a reboot or a driver
// reload has renumbered the uverbs nodes. A path would then open another adapter; a CDI name does not.
type cdiSpec struct {
	dir       string // empty turns CDI off
	resources *latest[resourceSet]
	// supported says that the runtime is known to read the file.
	supported atomic.Bool
	writing   sync.Mutex
}

// hasCDI judges a Node's containerRuntimeVersion, such as containerd://2.1.4.
func hasCDI(runtime string) bool {
	name, number, _ := strings.Cut(runtime, "://")
	have, err := version.ParseGeneric(number)
	return err == nil && cdiSince[name] != nil && have.AtLeast(cdiSince[name])
}

// usable reports whether an answer may name CDI devices now.
func (s *cdiSpec) usable() bool {
	return s.dir != "" && s.supported.Load() && s.write() == nil
}

// write makes the file describe the current resources.
func (s *cdiSpec) write() error {
	if s.dir == "" {
		return nil
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	current, _ := s.resources.get()
	path := filepath.Join(s.dir, cdiFile)
	old, _ := os.ReadFile(path)
	var before cdi.Spec
	_ = json.Unmarshal(old, &before) // a file that is missing or damaged has no names to keep
	spec := describeCDI(current.inventory, before)
	if len(spec.Devices) == 0 { // a runtime would complain of such a file
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.Marshal(spec)
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	if bytes.Equal(old, data) {
		return nil
	}
	return ReplaceFile(path, data)
}

// ReplaceFile never lets a runtime see half a CDI file, as that reads only *.json and *.yaml.
func ReplaceFile(path string, data []byte) error {
	if err := os.WriteFile(path+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// ReadOnlyMount shows a file or folder of the host to a container.
func ReadOnlyMount(host, container string) *cdi.Mount {
	return &cdi.Mount{HostPath: host, ContainerPath: container, Type: "bind", Options: []string{"bind", "ro", "nosuid", "nodev", "noexec"}}
}

// describeCDI keeps every name that a container may have been granted, since a runtime refuses to start it again without.
func describeCDI(inv inventory.Inventory, before cdi.Spec) cdi.Spec {
	devices := map[string]hostFiles{}
	for _, device := range before.Devices {
		devices[device.Name] = hostFiles{}
	}
	var umad inventory.UmadNodes
	for _, port := range slices.Concat(inv.Ports, inv.Unpooled) {
		maps.Copy(devices, cdiDevices(port, umad.Of(port), port.Status.Pool != ""))
		if name := cdiName(port); len(port.DeviceNodes) == 0 { // a reboot empties the folder
			devices[name], devices[name+umadSuffix], devices[name+countersSuffix] = hostFiles{}, hostFiles{}, hostFiles{}
		}
	}
	spec := cdi.Spec{Version: CDIVersion, Kind: cdiKind}
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		files := devices[name]
		var edits cdi.ContainerEdits
		for _, node := range files.nodes {
			edits.DeviceNodes = append(edits.DeviceNodes, &cdi.DeviceNode{Path: node, Permissions: "rw"})
		}
		if files.sysfs != "" {
			edits.Mounts = []*cdi.Mount{ReadOnlyMount(files.sysfs, files.mountPoint())}
		}
		if len(files.nodes) == 0 && files.sysfs == "" {
			edits.Env = []string{missingVariable} // CDI has no empty devices
		}
		spec.Devices = append(spec.Devices, cdi.Device{Name: name, ContainerEdits: edits})
	}
	return spec
}

func cdiName(port inventory.Port) string { return notInCDIName.ReplaceAllString(port.ID(), "x") }

// cdiDevices returns the port's files under names that, like device IDs, must never change.
func cdiDevices(port inventory.Port, umadNode string, counters bool) map[string]hostFiles {
	if len(port.DeviceNodes) == 0 {
		return nil
	}
	name := cdiName(port)
	devices := map[string]hostFiles{name: {nodes: port.DeviceNodes}}
	if umadNode != "" {
		devices[name+umadSuffix] = hostFiles{nodes: []string{umadNode}}
	}
	if counters {
		if dir := port.Sysfs.HostPath(); dir != "" {
			devices[name+countersSuffix] = hostFiles{sysfs: dir}
		}
	}
	return devices
}
