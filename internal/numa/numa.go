// Package numa runs work on the processors next to an RDMA adapter.
//
// It uses thread affinity alone, since containers may not call mbind or set_mempolicy. Memory
// follows: the kernel takes a page from the node of the thread that first touches it.
package numa

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A Node is the processors of one NUMA node that this process may use. The zero Node has none.
type Node struct{ cpus unix.CPUSet }

// Of finds the node of an RDMA device in the folder sysfs, usually /sys. It returns the zero Node
// if that is unknown, or if keeping to it would change nothing.
func Of(sysfs, device string) Node {
	read := func(name string) string {
		text, _ := os.ReadFile(sysfs + "/" + name) // software devices and some virtual machines have none
		return strings.TrimSpace(string(text))
	}
	// The parent of a subfunction is an auxiliary device, one level below the PCI function.
	parent := "class/infiniband/" + device + "/device"
	number, err := strconv.Atoi(cmp.Or(read(parent+"/numa_node"), read(parent+"/../numa_node")))
	var allowed unix.CPUSet
	if err != nil || number < 0 || unix.SchedGetaffinity(0, &allowed) != nil {
		return Node{}
	}
	cpus := parseList(read("devices/system/node/node" + strconv.Itoa(number) + "/cpulist"))
	for i := range cpus {
		cpus[i] &= allowed[i]
	}
	if cpus == allowed {
		return Node{}
	}
	return Node{cpus}
}

// parseList reads a list such as "0-3,8". A malformed one is empty.
func parseList(list string) (cpus unix.CPUSet) {
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil {
			return unix.CPUSet{}
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus.Set(int(cpu))
		}
	}
	return cpus
}

// Processors counts the node's processors.
func (n Node) Processors() int { return n.cpus.Count() }

// Run calls work on the node's processors, or anywhere if that is not possible. Goroutines that
// work starts are not confined.
func (n Node) Run(work func() error) error {
	var before unix.CPUSet
	if n.Processors() == 0 {
		return work()
	}
	runtime.LockOSThread()
	if unix.SchedGetaffinity(0, &before) != nil || unix.SchedSetaffinity(0, &n.cpus) != nil {
		runtime.UnlockOSThread()
		return work()
	}
	defer func() {
		// A thread that stays locked ends with its goroutine, so no other inherits the affinity.
		if unix.SchedSetaffinity(0, &before) == nil {
			runtime.UnlockOSThread()
		}
	}()
	return work()
}
