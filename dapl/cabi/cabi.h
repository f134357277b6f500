#ifndef DAPLGO_CABI_H
#define DAPLGO_CABI_H

#include <netinet/in.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <dat2/udat.h>
#include <dat2/dat_registry.h>
#include <dat2/dat_ib_extensions.h>

#include "direct.h"
#include "host.h"

#define DAPLGO_MAX_HANDLES (1 << 20)
#define DAPLGO_EVENT_CACHE_SIZE 32

#define DAPLGO_ERROR(type, subtype) ((DAT_RETURN)(DAT_CLASS_ERROR | (type) | (subtype)))
#define DAPLGO_FORKED DAPLGO_ERROR(DAT_INVALID_STATE, DAT_NO_SUBTYPE)
#define DAPLGO_TIMEOUT DAPLGO_ERROR(DAT_TIMEOUT_EXPIRED, DAT_NO_SUBTYPE)
#define DAPLGO_QUEUE_FULL DAPLGO_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY)
#define DAPLGO_HAS_WAITER DAPLGO_ERROR(DAT_INVALID_STATE, DAT_INVALID_STATE_EVD_WAITER)
/* Never returned to the program: C has left the call to Go. */
#define DAPLGO_ASK_GO ((DAT_RETURN)-1)

/* A century, in nanoseconds. */
#define DAPLGO_FOREVER (1000000000LL * 86400 * 365 * 100)

/* Go must not see a word as a pointer unless it is one. */
#define H(word) ((uintptr_t)(word))
#define OUT_H(pointer) ((uintptr_t *)(pointer))
#define ARRAY(pointer, count) ((count) > 0 ? (void *)(pointer) : NULL)

/* An adapter is one dat.conf entry. The registry wants a table for each name. */
struct daplgo_adapter {
	DAT_PROVIDER table;
	DAT_PROVIDER_INFO info;
	char *params;
	struct daplgo_adapter *next;
};

/*
 * An event cache holds events that are ready for the program, so that most calls for
 * one never enter Go. Go fills it only when it is empty; any thread takes from it.
 */
struct daplgo_event_cache {
	uint32_t head, tail; /* never reset; they wrap around */
	uint32_t backlog;    /* events left behind by the last fill */
	uint32_t unwaitable;
	uint32_t waiting; /* or polling, in Go */
	DAT_EVENT events[DAPLGO_EVENT_CACHE_SIZE];
};

/* A DAT handle points to a cell. The registry reads the first word of any handle, even a freed one. */
struct daplgo_cell {
	DAT_PROVIDER *table;
	struct daplgo_event_cache *cache; /* of an open EVD */
	struct daplgo_gate events, requests, recvs;
};

extern struct daplgo_cell daplgo_cells[DAPLGO_MAX_HANDLES];
/* By the index of an LMR's cell, which is its local context. */
extern struct daplgo_region daplgo_regions[DAPLGO_MAX_HANDLES];

/* daplgo_cell_of reads no memory at the handle. */
static inline struct daplgo_cell *daplgo_cell_of(DAT_HANDLE handle)
{
	uintptr_t offset = H(handle) - H(daplgo_cells);
	return offset < sizeof daplgo_cells && offset % sizeof daplgo_cells[0] == 0 ? handle : NULL;
}

/* One call of dat_evd_wait. Times are in nanoseconds. */
struct daplgo_wait {
	struct daplgo_cell *cell;
	DAT_EVENT *event;
	DAT_COUNT *more;
	int64_t start, timeout;
	struct daplgo_cancellation cancellation;
};

/* A wait that a goroutine carries on. It is not on the caller's stack, which longjmp may abandon. */
struct daplgo_long_wait {
	sem_t done;
	DAT_RETURN status;
	uintptr_t handle;
};

uintptr_t daplgo_public_handle(uintptr_t ia);
void daplgo_call_agent(uintptr_t agent, uintptr_t data, uintptr_t evd);

#pragma GCC visibility push(hidden)
extern int daplgo_forked;
extern const DAT_PROVIDER daplgo_table;

DAT_RETURN daplgo_open(const DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async, DAT_IA_HANDLE *ia);
DAT_RETURN daplgo_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event);
DAT_RETURN daplgo_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT *event, DAT_COUNT *more);
DAT_RETURN daplgo_wait_on_cno(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd);
DAT_RETURN daplgo_send(DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, DAT_DTO_COOKIE, DAT_COMPLETION_FLAGS);
DAT_RETURN daplgo_recv(DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, DAT_DTO_COOKIE, DAT_COMPLETION_FLAGS);
DAT_RETURN daplgo_read(DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, DAT_DTO_COOKIE, const DAT_RMR_TRIPLET *, DAT_COMPLETION_FLAGS);
DAT_RETURN daplgo_write(DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, DAT_DTO_COOKIE, const DAT_RMR_TRIPLET *, DAT_COMPLETION_FLAGS);
DAT_RETURN daplgo_extension(DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args);

DAT_RETURN daplgo_take_completion(struct daplgo_cell *cell, bool waits, DAT_EVENT *event, DAT_COUNT *more);
DAT_RETURN daplgo_await_completion(const struct daplgo_wait *wait);
int64_t daplgo_now(void);
int64_t daplgo_time_left(const struct daplgo_wait *wait);
#pragma GCC visibility pop

#endif
