// The start of the memory that every process on a model fabric maps. Package ibmodel fills it in.

#ifndef IBMODEL_FABRIC_H
#define IBMODEL_FABRIC_H

#include <stdbool.h>
#include <stdint.h>

// Every process maps the fabric at one address, so pointers into it mean the same to all.
#define FABRIC_ADDRESS 0x600000000000
#define FABRIC_SIZE (64ULL << 30)

enum { MAX_PORTS = 1024, MAX_PKEYS = 4, TABLE_SIZE = 1 << 16 };

struct profile {
	uint32_t segments, read_segments, inline_bytes, reads;
	uint32_t advertised_depth, depth;
	uint32_t advertised_message;
	bool needs_grh, locks_queues;
};

// Each adapter has one port.
struct port {
	char name[32];
	uint32_t host;
	struct profile profile;
	uint64_t subnet, guid;
	uint16_t lid, pkeys[MAX_PKEYS];
	uint16_t dropped_levels; // a bit for each service level
	uint32_t mtu, switch_mtu; // in bytes
	uint32_t gigabits, latency; // a second; one way, in nanoseconds
	bool skips_repeats, limits_locked_memory;
	uint64_t sending_until, receiving_until; // in picoseconds
};

struct fabric {
	uint64_t epoch; // of CLOCK_MONOTONIC, in nanoseconds
	uint32_t port_count;
	struct port ports[MAX_PORTS];

	// The rest is the library's.
	uint64_t allocated;
	int lock;
	uint32_t last_qp, last_key;
	struct qp *qps[TABLE_SIZE];
	struct mr *mrs[TABLE_SIZE];
};

#endif
