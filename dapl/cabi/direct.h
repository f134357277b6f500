/* The queues that Go lends to C. These mirror package direct; layout.go fails to compile if they drift. */

#ifndef DAPLGO_DIRECT_H
#define DAPLGO_DIRECT_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

enum { SUPPRESS_NEVER, SUPPRESS_ON_SUCCESS };

struct daplgo_slot {
	uint64_t cookie;
	uint32_t length;
	uint8_t op, suppression;
};

struct daplgo_queue {
	uint32_t head, tail, depth, index;
	struct daplgo_slot *slots;
	uint32_t mask, segments, read_segments;
	int64_t max_message;
	void *qp;
	uintptr_t zone;
	uint64_t tag;
};

struct daplgo_events {
	void *cq;
	struct daplgo_queue **queues;
	uint32_t count;
	bool may_wait;
	int64_t spin;
};

struct daplgo_region {
	uint64_t address, length;
	uintptr_t zone;
	uint32_t key;
	bool writable;
};

struct daplgo_gate {
	uintptr_t lent;
	uint32_t busy, waiter;
};

/* How many gates this thread has, or is about to take. */
extern __thread volatile int daplgo_borrowed __attribute__((visibility("hidden"), tls_model("initial-exec")));

static inline void daplgo_give_back(struct daplgo_gate *gate)
{
	STORE(gate->busy, 0);
	daplgo_borrowed--;
}

/* daplgo_borrow returns what Go has lent, or NULL. Cancellation must be off until it is given back. */
static inline void *daplgo_borrow(struct daplgo_gate *gate)
{
	enum { TRIES = 100 }; /* after which Go's mutex is the better place to wait */
	for (int i = 0; i < TRIES && LOAD(gate->lent); i++) {
		daplgo_borrowed++;
		if (__atomic_exchange_n(&gate->busy, 1, __ATOMIC_SEQ_CST)) {
			daplgo_borrowed--;
			sched_yield();
			continue;
		}
		uintptr_t lent = __atomic_load_n(&gate->lent, __ATOMIC_SEQ_CST);
		if (!lent)
			daplgo_give_back(gate);
		return (void *)lent;
	}
	return NULL;
}

#endif
