package sysfs

import (
	"bufio"
	"iter"
	"os"
	"strings"
)

// DefaultRouteNetdevs names the interfaces that carry a default route of the machine whose sys/ and
// proc/net/ are in root. It includes those below a VLAN, bond or bridge that does.
func DefaultRouteNetdevs(root Dir) map[string]bool {
	netdevs := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if netdevs[name] {
			return
		}
		netdevs[name] = true
		for _, entry := range root.Sub("sys", "class", "net", name).Names() {
			if lower, ok := strings.CutPrefix(entry, "lower_"); ok {
				add(lower)
			}
		}
	}
	tables := root.Sub("proc", "net")
	for route := range tables.rows("route") {
		if len(route) > 7 && route[7] == "00000000" { // the mask
			add(route[0])
		}
	}
	for route := range tables.rows("ipv6_route") {
		if len(route) > 9 && route[1] == "00" && route[9] != "lo" { // the prefix length, and the interface
			add(route[9])
		}
	}
	return netdevs
}

// rows yields the fields of each line of a table, which may be long.
func (d Dir) rows(name string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		file, err := os.Open(string(d.Sub(name)))
		if err != nil {
			return
		}
		defer file.Close()
		for lines := bufio.NewScanner(file); lines.Scan(); {
			if !yield(strings.Fields(lines.Text())) {
				return
			}
		}
	}
}
