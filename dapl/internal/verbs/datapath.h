// The data path: each function handles a whole batch in one call from Go.
// Handles are integers, which avoids cgo's check for Go pointers.

#ifndef KUBEDAPL_DATAPATH_H
#define KUBEDAPL_DATAPATH_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

// These mirror package transport; layout.go fails to compile if they drift.
enum { OP_SEND, OP_WRITE, OP_READ, OP_SEND_IMMEDIATE, OP_WRITE_IMMEDIATE, OP_FETCH_ADD, OP_COMPARE_SWAP, OP_RECV };
enum { FLAG_SIGNALED = 1, FLAG_SOLICITED = 2, FLAG_FENCE = 4 };
enum {
	STATUS_SUCCESS,
	STATUS_FLUSHED,
	STATUS_LOCAL_LENGTH,
	STATUS_LOCAL_QP,
	STATUS_LOCAL_PROTECTION,
	STATUS_BAD_RESPONSE,
	STATUS_REMOTE_ACCESS,
	STATUS_REMOTE_RESPONDER,
	STATUS_RETRY_EXCEEDED,
	STATUS_RECEIVER_NOT_READY,
};

struct request {
	uint64_t id, remote_addr, operand, compare;
	uint32_t remote_key, immediate, length;
	uint16_t segments;
	uint8_t op, flags;
};

struct completion {
	uint64_t id;
	uint32_t qp, length, immediate;
	uint8_t status, op;
};

// INTERNAL_REQUEST marks the back end's own requests, whose completions are dropped.
#define INTERNAL_REQUEST UINT64_MAX

struct posted {
	int accepted, error;
};

struct polled {
	int count; // negative if the queue has failed
	bool failures;
};

// With pad, a read or receive of no segments gets an empty one, as siw needs.
struct posted kubedapl_post(uintptr_t qp, const struct request *reqs, int count, struct ibv_sge *segments,
			    uint32_t max_inline, bool pad);
// Exactly one of qp and srq is not zero.
struct posted kubedapl_post_recv(uintptr_t qp, uintptr_t srq, const struct request *reqs, int count,
				 struct ibv_sge *segments, bool pad);
struct polled kubedapl_poll(uintptr_t cq, struct completion *out, int count);
int kubedapl_arm(uintptr_t cq);
// Takes one event, without acknowledging it, and returns zero or an errno.
int kubedapl_take_event(uintptr_t channel);

#endif
