package ibmodel

// #include "lib/fabric.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const fabricVariable, hostVariable = "IBMODEL_FABRIC", "IBMODEL_HOST"

// theFabric is the one that this process and its children share. It ends with the process.
var theFabric = sync.OnceValues(func() (*C.struct_fabric, error) {
	fd, err := unix.MemfdCreate("ibmodel", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	if err := unix.Ftruncate(fd, C.FABRIC_SIZE); err != nil {
		return nil, err
	}
	start, err := unix.Mmap(fd, 0, C.sizeof_struct_fabric, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	var now unix.Timespec
	err = errors.Join(unix.ClockGettime(unix.CLOCK_MONOTONIC, &now), os.Setenv(fabricVariable, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)))
	fabric := (*C.struct_fabric)(unsafe.Pointer(&start[0]))
	fabric.epoch = C.uint64_t(now.Nano())
	return fabric, err
})

var adding sync.Mutex

// A Host is the adapters that one machine would have.
type Host struct {
	fabric *C.struct_fabric
	first  int // its first port on the fabric
}

// AddHost connects a host to the fabric. Its adapters are named model0 and so on.
func AddHost(ports ...Port) (Host, error) {
	fabric, err := theFabric()
	if err != nil {
		return Host{}, fmt.Errorf("make the model fabric: %w", err)
	}
	adding.Lock()
	defer adding.Unlock()
	h := Host{fabric, int(fabric.port_count)}
	if h.first+len(ports) > C.MAX_PORTS {
		return Host{}, fmt.Errorf("add a host to the model fabric: it has only %d ports", C.MAX_PORTS)
	}
	for i, port := range ports {
		out := &fabric.ports[h.first+i]
		out.host, out.guid = C.uint32_t(h.first), C.uint64_t(0x0200000000000001+h.first+i)
		for j, c := range Device(i) {
			out.name[j] = C.char(c)
		}
		h.Set(i, port)
	}
	fabric.port_count += C.uint32_t(len(ports))
	return h, nil
}

// Device names a host's adapter.
func Device(adapter int) string { return "model" + strconv.Itoa(adapter) }

func (h Host) name() string { return strconv.Itoa(h.first) }

// Command returns the command line that runs a program on the host.
func (h Host) Command(args ...string) []string {
	return slices.Concat([]string{"env", hostVariable + "=" + h.name()}, args)
}

// Set changes an adapter, as a subnet manager or a pulled cable would. Programs get its events.
func (h Host) Set(adapter int, p Port) {
	out, profile := &h.fabric.ports[h.first+adapter], cmp.Or(p.Profile, MLX5)
	out.profile = C.struct_profile{
		segments: C.uint32_t(profile.Segments), read_segments: C.uint32_t(profile.ReadSegments),
		inline_bytes: C.uint32_t(profile.InlineBytes), reads: C.uint32_t(profile.Reads),
		depth: C.uint32_t(profile.Depth), advertised_depth: C.uint32_t(profile.AdvertisedDepth),
		advertised_message: C.uint32_t(profile.AdvertisedMessage),
		needs_grh:          C.bool(profile.NeedsGRH), locks_queues: C.bool(profile.LocksQueues),
	}
	if p.PKeys == nil {
		p.PKeys = []uint16{0xffff}
	}
	var table [C.MAX_PKEYS]C.uint16_t
	for i, key := range p.PKeys {
		table[i] = C.uint16_t(key)
	}
	out.pkeys = table
	out.lid = C.uint16_t(cmp.Or(p.LID, uint16(h.first+adapter+1)))
	out.subnet = C.uint64_t(cmp.Or(p.Subnet, 0xfe80<<48))
	out.mtu, out.switch_mtu = C.uint32_t(cmp.Or(p.MTU, 4096)), C.uint32_t(cmp.Or(p.SwitchMTU, 4096))
	out.dropped_levels = C.uint16_t(p.DroppedLevels)
	out.gigabits, out.latency = C.uint32_t(p.Gigabits), C.uint32_t(p.Latency)
	out.skips_repeats, out.limits_locked_memory = C.bool(p.SkipsRepeats), C.bool(p.LimitsLockedMemory)
}
