package audit

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/inventory"
)

type files = sysfstest.Files

// A server is a tree with a PCI bus.
type server struct {
	*sysfstest.Tree

	t *testing.T
}

const pciRoot = "sys/devices/pci0000:00"

// setLink takes speeds in GT/s.
func (s server) setLink(function, which string, speed, width any) {
	s.Write(path.Join(pciRoot, function, which+"_link_speed"), fmt.Sprint(speed, " GT/s PCIe"))
	s.Write(path.Join(pciRoot, function, which+"_link_width"), fmt.Sprint(width))
}

func (s server) setBoth(speed, width int, functions ...string) {
	for _, function := range functions {
		s.setLink(function, "current", speed, width)
		s.setLink(function, "max", speed, width)
	}
}

func (s server) addGPU(function string) {
	s.t.Helper()
	s.Write(path.Join(pciRoot, function, "class"), "0x030200")
	s.Write(path.Join(pciRoot, function, "vendor"), "0x10de")
	s.Write("sys/bus/pci/devices/none", "")
	if err := os.Symlink(filepath.Join(s.Root, pciRoot, function), filepath.Join(s.Root, "sys/bus/pci/devices", path.Base(function))); err != nil {
		s.t.Fatal(err)
	}
}

// warnings gives each as "device reason: message".
func (s server) warnings(layout inventory.Layout) []string {
	s.t.Helper()
	inv, err := (&inventory.Scanner{Root: s.Root, Layout: layout}).Scan(time.Now())
	if err != nil {
		s.t.Fatal(err)
	}
	Node(inv)
	var list []string
	for _, port := range inv.Statuses() {
		for _, warning := range port.Warnings {
			list = append(list, fmt.Sprintf("%s %s: %s", port.Device, warning.Reason, warning.Message))
		}
	}
	return list
}

// The parts of rail i: a root port, then a switch with an adapter and a GPU.
func rootPort(i int) string { return fmt.Sprintf("0000:%d0:01.0", i) }
func uplink(i int) string   { return fmt.Sprintf("%s/0000:%d1:00.0", rootPort(i), i) }
func slot(i int) string     { return fmt.Sprintf("%s/0000:%d2:00.0", uplink(i), i) }
func adapter(i int) string  { return fmt.Sprintf("%s/0000:%d3:00.0", slot(i), i) }
func gpu(i int) string      { return fmt.Sprintf("%s/0000:%[2]d2:01.0/0000:%[2]d4:00.0", uplink(i), i) }

func roce() files {
	return sysfstest.Ethernet("").With(files{"rate": "400 Gb/sec (4X NDR)", "gids/1": "0000:0000:0000:0000:0000:ffff:0a00:0001"})
}

func newServer(t *testing.T) server {
	s := server{sysfstest.New(t), t}
	for i := range 3 {
		s.Add(sysfstest.Device{Name: fmt.Sprint("r", i), Parent: adapter(i), Files: files{"board_id": "MT_838"}, Ports: []files{roce()}})
		s.setBoth(32, 16, rootPort(i), uplink(i), slot(i), adapter(i))
		s.addGPU(gpu(i))
	}
	return s
}

func TestWarnings(t *testing.T) {
	const device, port = "sys/class/infiniband/r1/", "sys/class/infiniband/r1/ports/1/"
	noGPUDirect := []string{"r0 NoGPUDirect: the GPUs' proprietary", "r1 NoGPUDirect", "r2 NoGPUDirect"}
	for name, tc := range map[string]struct {
		change func(server)
		params string
		want   []string
	}{
		"healthy": {change: func(server) {}},
		"a narrow adapter": {
			change: func(s server) { s.setLink(adapter(1), "current", 32, 8) },
			want:   []string{"r1 PCIeDowngraded: the PCIe link above 0000:13:00 runs at Gen5 x8, where both ends have Gen5 x16, and carries about 200 Gb/s"},
		},
		"a slow uplink": {
			change: func(s server) { s.setLink(uplink(2), "current", 8, 16) },
			want:   []string{"r2 PCIeDowngraded: the PCIe link above 0000:21:00 runs at Gen3 x16"},
		},
		"an older slot": {
			change: func(s server) { s.setBoth(16, 16, slot(0)); s.setLink(adapter(0), "current", 16, 16) },
			want:   []string{"r0 PCIeTooSlow: the PCIe link above 0000:03:00 is Gen4 x16, and carries about 200 Gb/s of the port's 400 Gb/s"},
		},
		"an older uplink above the GPU": {change: func(s server) { s.setBoth(16, 16, rootPort(0), uplink(0)) }},
		"a slow link": {
			change: func(s server) { s.Write(port+"rate", "100 Gb/sec (1X NDR)") },
			want:   []string{"r1 LowLinkRate: the link runs at 100 Gb/s, and similar ports of this node at 400 Gb/s"},
		},
		"second ports on a slower network": {change: func(s server) {
			for i := range 2 {
				s.Add(sysfstest.Device{
					Name: fmt.Sprint("s", i), Parent: strings.TrimSuffix(adapter(i), "0") + "1", Files: files{"board_id": "MT_838"},
					Ports: []files{roce().With(files{"rate": "100 Gb/sec (4X EDR)"})},
				})
			}
		}},
		"a slower model":         {change: func(s server) { s.Write(port+"rate", "200 Gb/sec (4X HDR)"); s.Write(device+"board_id", "MT_223") }},
		"a link that is down":    {change: func(s server) { s.SetState("r1", 1, "1: DOWN"); s.Remove(port + "gids/1") }},
		"no address":             {change: func(s server) { s.Remove(port + "gids/1") }, want: []string{"r1 NoAddress"}},
		"no need for an address": {change: func(s server) { s.Remove(port + "gids/1") }, params: "cm=socket"},
		"a zero GUID":            {change: func(s server) { s.Write(device+"node_guid", "0000:0000:0000:0000") }, want: []string{"r1 ZeroGUID"}},
		"the open GPU driver":    {change: func(s server) { s.Write("sys/module/nvidia/taint", "OE") }},
		"the proprietary one":    {change: func(s server) { s.Write("sys/module/nvidia/taint", "POE") }, want: noGPUDirect},
		"that with peer memory": {change: func(s server) {
			s.Write("sys/module/nvidia/taint", "POE")
			s.Write("sys/module/nvidia_peermem/version", "550")
		}},
		"a GPU has left the bus": {
			change: func(s server) { s.Remove("sys/bus/pci/devices/" + path.Base(gpu(1))) },
			want:   []string{"r1 NoGPUDirect: no GPU shares a PCIe switch"},
		},
		"no GPUs": {change: func(s server) { s.Remove("sys/bus/pci/devices") }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			tc.change(s)
			got := s.warnings(inventory.Layout{Pools: []inventory.Pool{{Name: "roce", Params: tc.params}}})
			for i := range min(len(got), len(tc.want)) {
				if strings.HasPrefix(got[i], tc.want[i]) {
					got[i] = tc.want[i]
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("warnings (-want +got):\n%s", diff)
			}
		})
	}
}
