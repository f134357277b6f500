// The data path: each function handles a whole batch in one call from Go.
// The structures hold integers for pointers, which avoids cgo's check for Go pointers.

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

// A kubedapl_qp is what posting needs to know of a queue pair, or else of an SRQ.
struct kubedapl_qp {
	uintptr_t qp, srq;
	uint32_t max_inline;
	uint32_t posted; // since Go last looked; see statepoll.go
	bool pad;        // a read or receive of no segments gets an empty one, as siw needs
};

enum { LOOKAHEAD = 16 };

// A kubedapl_cq is a completion queue, with the completions that have been polled but not yet taken.
struct kubedapl_cq {
	uintptr_t cq;
	int event_fd, wake_fd;
	unsigned unacknowledged; // events
	int next, count;
	struct completion ahead[LOOKAHEAD];
};

#pragma GCC visibility push(hidden)
struct posted kubedapl_post(const struct kubedapl_qp *qp, const struct request *reqs, int count, struct ibv_sge *segments);
struct posted kubedapl_post_recv(const struct kubedapl_qp *qp, const struct request *reqs, int count, struct ibv_sge *segments);
struct polled kubedapl_poll(struct kubedapl_cq *cq, struct completion *out, int count);
// Returns how many completions lie ahead, from ahead[next], or a negative number if the queue has failed.
int kubedapl_look_ahead(struct kubedapl_cq *cq);
int kubedapl_arm(const struct kubedapl_cq *cq);
// Takes one event, and returns zero or an errno.
int kubedapl_take_event(struct kubedapl_cq *cq);
#pragma GCC visibility pop

#endif
