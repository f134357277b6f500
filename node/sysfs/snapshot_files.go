package sysfs

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kubedapl/kubedapl/internal/counter"
)

// A snapshot holds only what is named in this file. Whatever discovery comes to read must be added here.
var (
	deviceFiles = []string{
		"node_type", "node_guid", "board_id", "hca_type", "hw_rev", "parent", "ports",
		"device/sfnum", "device/numa_node", "device/physfn", "device/driver/module/version",
	}
	functionFiles = []string{"vendor", "device", "subsystem_vendor", "subsystem_device", "class", "numa_node", "driver"}
	pcieFiles     = []string{"current_link_speed", "current_link_width", "max_link_speed", "max_link_width"}
	linkFiles     = []string{"state", "phys_state", "rate", "lid", "sm_lid"}
	netdevFiles   = []string{"type", "mtu", "operstate", "parent", "dev_port", "dev_id", "phys_port_name", "carrier_up_count", counter.CarrierDrops}
	moduleFiles   = []string{"ib_core/parameters/netns_mode", "nvidia/taint", "nvidia/version"}
)

// copyHost takes what belongs to no one device.
func (c *copier) copyHost() {
	for _, name := range c.root.Sub("dev", "infiniband").Names() {
		c.putFile(path.Join("dev", "infiniband", name), "") // a device node is never opened
	}
	for _, class := range []Dir{c.root.Sub("sys", "class", "infiniband_verbs"), c.root.Sub("sys", "class", "infiniband_mad")} {
		for _, name := range class.Names() {
			c.copy(class.Sub(name), "ibdev", "port")
		}
	}
	c.copy(c.root.Sub("sys", "module"), moduleFiles...)
	for _, name := range peerMemory {
		c.copy(c.root.Sub(name))
	}
	functions := c.root.Sub("sys", "bus", "pci", "devices")
	for _, name := range functions.Names() {
		if function := functions.Sub(name); function.isGPU() {
			c.copy(function, functionFiles...)
		}
	}
	for name := range DefaultRouteNetdevs(c.root) {
		netdev := c.root.Sub("sys", "class", "net", name)
		c.copy(netdev, slices.DeleteFunc(netdev.Names(), func(entry string) bool { return !strings.HasPrefix(entry, "lower_") })...)
	}
	c.copyRoutes()
}

// copyRoutes takes the machine's own addresses and subnets and its default routes, of tables that may be huge.
func (c *copier) copyRoutes() {
	tables := c.root.Sub("proc", "net")
	var leaf string
	for name, keep := range map[string]func(row []string, line string) string{
		"route": func(row []string, line string) string {
			return lineIf(len(row) > 7 && (row[2] == "00000000" || row[7] == "00000000"), line) // the gateway, and the mask
		},
		"ipv6_route": func(row []string, line string) string { return lineIf(len(row) > 1 && row[1] == "00", line) },
		"if_inet6":   func(_ []string, line string) string { return line },
		"fib_trie": func(_ []string, line string) string {
			if strings.HasPrefix(line, "|-- ") {
				leaf = line
			}
			return lineIf(line == localLeaf+"\n", leaf+line)
		},
	} {
		var text strings.Builder
		for row := range tables.rows(name) {
			text.WriteString(keep(row, strings.Join(row, " ")+"\n"))
		}
		if text.Len() > 0 {
			c.putFile(path.Join("proc", "net", name), text.String())
		}
	}
}

func lineIf(wanted bool, line string) string {
	if !wanted {
		return ""
	}
	return line
}

// copyDevice begins with what identifies d, since the adapter is asked for the rest and may not answer.
func (c *copier) copyDevice(d Device) {
	function, subfunction := d.Function()
	c.copy(d.Dir, deviceFiles...)
	c.copy(d.Sub("device"), functionFiles...)
	c.copy(function, functionFiles...)
	numbers := d.PortNumbers()
	for _, number := range numbers {
		c.copy(d.Port(number).Dir, "link_layer")
	}
	for _, netdevs := range []Dir{d.Sub("device", "net"), function.Sub("net")} {
		for _, name := range netdevs.Names() {
			c.copy(netdevs.Sub(name), netdevFiles...)
		}
	}

	// A node may have a thousand virtual functions, and each counter may be a firmware command.
	physical := !d.Virtual() && !subfunction
	for _, number := range numbers {
		port := d.Port(number)
		used := c.copyTable(port.Sub("gids"))
		c.copyGIDAttributes(port, used)
		c.copy(port.Dir, linkFiles...)
		c.copy(port.netdev(), netdevFiles...)
		if representor := len(numbers) > 2 && len(used) == 0; physical && !representor {
			c.copyTable(port.Sub("pkeys"))
			c.copyAll(port.Sub("counters"))
			c.copyAll(port.Sub("hw_counters"))
			c.copyAll(port.statistics())
		}
	}
	c.copy(d.Dir, "fw_ver")
	for _, lowest := range []Dir{function, function.Sub("physfn").Real()} {
		for link := lowest; pciAddress.MatchString(link.Name()); link = link.Sub("..") {
			c.copy(link, pcieFiles...)
		}
	}
	if physical {
		c.copyAll(d.Sub("hw_counters"))
	}
	if physical && slices.ContainsFunc(numbers, func(number int32) bool { return d.Port(number).infiniBand() }) {
		c.copyNVSwitchMark(d)
	}
}

// copyTable takes the first entry of a table of GIDs or partitions, and those in use, whose names it returns.
func (c *copier) copyTable(table Dir) (used []string) {
	for index, unused := 0, 0; unused < gidGap; index++ {
		name := strconv.Itoa(index)
		if unused++; strings.Trim(strings.TrimPrefix(table.Text(name), "fe80"), "0:x") != "" {
			used, unused = append(used, name), 0
		}
	}
	c.copy(table, append([]string{"0"}, used...)...)
	return used
}

func (c *copier) copyGIDAttributes(port Port, used []string) {
	for index := range defaultGIDs {
		used = append(used, strconv.Itoa(index))
	}
	netdevs := port.Sub("gid_attrs", "ndevs")
	c.copy(netdevs, used...)
	c.copy(port.Sub("gid_attrs", "types"), used...)
	for _, index := range used {
		c.copy(c.root.Sub("sys", "class", "net", netdevs.Text(index)))
	}
}

// copyNVSwitchMark keeps of the card's vital product data, which has serial numbers, only what [Device.ManagesNVSwitch] needs.
func (c *copier) copyNVSwitchMark(d Device) {
	for function, data := range d.productData() {
		if name, err := filepath.Rel(string(c.root), string(function.Sub("vpd"))); err == nil && inSys(name) {
			c.putFile(name, lineIf(strings.Contains(data, nvSwitchMark), nvSwitchMark+"\n")+"(the rest is left out)\n")
		}
	}
}

// copyFile takes a file from outside sys/, if it is there.
func (c *copier) copyFile(name string) error {
	data, err := os.ReadFile(string(c.root.Sub(name)))
	if err == nil {
		c.putFile(strings.TrimPrefix(name, "/"), string(data))
	} else if !os.IsNotExist(err) {
		return fmt.Errorf("copy %s: %w", name, err)
	}
	return nil
}
