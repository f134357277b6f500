package ibmodel

import "time"

// A Profile is what an adapter can do.
type Profile struct {
	Segments, ReadSegments int
	InlineBytes            int
	Reads                  int // in flight on a queue pair
	// A send queue holds Depth requests, whatever is advertised.
	Depth, AdvertisedDepth int
	// AdvertisedMessage is the largest message that the driver reports. Every model takes 1 GiB.
	AdvertisedMessage int
	NeedsGRH          bool
	LocksQueues       bool // counts queues and doorbells as locked memory
}

// Profiles after the drivers' sources.
var (
	// MLX5 advertises deeper send queues than it has, as it does on older kernels.
	MLX5 = Profile{
		Segments: 30, ReadSegments: 30, InlineBytes: 828, Reads: 16,
		Depth: 8192, AdvertisedDepth: 32768, AdvertisedMessage: 1 << 30, LocksQueues: true,
	}
	// MLX5VF is a function that requires a global route header.
	MLX5VF = func(p Profile) Profile { p.NeedsGRH = true; return p }(MLX5)
	// Minimal has the lowest limits of several drivers: reads of one segment (cxgb4, erdma), no
	// inline data, and a largest message of 0 (mana).
	Minimal = Profile{Segments: 4, ReadSegments: 1, Reads: 4, Depth: 4096, AdvertisedDepth: 4096}
)

// A Port is an adapter with its one port. The zero value is an active [MLX5] in the default
// partition, which is as fast as memory.
type Port struct {
	Profile Profile
	// LID defaults to one that no other port has.
	LID uint16
	// Subnet is the prefix of the port's GID. It defaults to fe80::.
	Subnet uint64
	// PKeys is the partition table, of at most four.
	PKeys []uint16
	// MTU is the port's own, and SwitchMTU the most that its switch forwards. Both default to 4096.
	MTU, SwitchMTU int
	// DroppedLevels has a bit for each service level that the switch discards.
	DroppedLevels uint16

	// Gigabits is the link's rate, a second, including the headers of packets.
	Gigabits int
	// Latency is the time from this port to any other.
	Latency time.Duration
	// SkipsRepeats saves the system call that copies a payload, where an RDMA write, or a read of up
	// to 64 bytes, has the regions and length of its connection's last. It takes the bytes to be the same.
	SkipsRepeats bool
	// LimitsLockedMemory applies RLIMIT_MEMLOCK, even to root.
	LimitsLockedMemory bool
}
