// Package bundle writes and reads the zip archive of kubectl dapl bundle. It takes any archive that it reads to be hostile.
package bundle

import (
	"path"
	"time"
)

// Format is raised when a release could not read what the next one writes.
const Format = 1

// MaxBytes is the most that a bundle may weigh, and any one part of it when unpacked.
const MaxBytes = 1 << 30

// folder holds all of a bundle's parts.
const folder = "kubedapl-bundle/"

// The parts that are read back.
const (
	manifestPart = "bundle.json"
	// SettingsPart is the device plugin's configuration.
	SettingsPart = "device-plugin-config.json"
)

// SnapshotPart names the snapshot of a node's sysfs. It is an archive of its own, so that one node of many is quick to read.
func SnapshotPart(node string) string { return path.Join("nodes", node, "sysfs.tar.gz") }

// ReportPart names the JSON report of a test, which is given as NAMESPACE/NAME.
func ReportPart(test string) string { return path.Join("tests", test, "report.json") }

// A Manifest says what a bundle holds, and what it lacks.
type Manifest struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Kubedapl and Kubernetes are the versions of the program that wrote the bundle, and of the API server.
	Kubedapl   string `json:"kubedapl"`
	Kubernetes string `json:"kubernetes"`
	// Nodes are those that were chosen.
	Nodes []Node `json:"nodes"`
	// Tests are those that have a report, as NAMESPACE/NAME, the newest first.
	Tests   []string  `json:"tests"`
	Missing []Missing `json:"missing"`
}

// A Node is one whose details were to be collected.
type Node struct {
	Name string `json:"name"`
	// Why says how it came to be chosen.
	Why string `json:"why"`
}

// Missing is a part of which all or some could not be collected.
type Missing struct {
	Part string `json:"part"`
	Why  string `json:"why"`
}
