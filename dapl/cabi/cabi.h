#ifndef DAPLGO_CABI_H
#define DAPLGO_CABI_H

#include <netinet/in.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <dat2/udat.h>
#include <dat2/dat_registry.h>
#include <dat2/dat_ib_extensions.h>

#define DAPLGO_MAX_HANDLES (1 << 22)
#define DAPLGO_EVENT_CACHE_SIZE 32

#define DAPLGO_ERROR(type, subtype) ((DAT_RETURN)(DAT_CLASS_ERROR | (type) | (subtype)))
#define DAPLGO_FORKED DAPLGO_ERROR(DAT_INVALID_STATE, DAT_NO_SUBTYPE)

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
	DAT_EVENT events[DAPLGO_EVENT_CACHE_SIZE];
};

/* A DAT handle points to a cell. The registry reads the first word of any handle, even a freed one. */
struct daplgo_cell {
	DAT_PROVIDER *table;
	struct daplgo_event_cache *cache; /* of an open EVD */
};

extern struct daplgo_cell daplgo_cells[DAPLGO_MAX_HANDLES];

uintptr_t daplgo_public_handle(uintptr_t ia);
void daplgo_call_agent(uintptr_t agent, uintptr_t data, uintptr_t evd);

#pragma GCC visibility push(hidden)
extern int daplgo_forked;
extern const DAT_PROVIDER daplgo_table;

DAT_RETURN daplgo_open(const DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async, DAT_IA_HANDLE *ia);
DAT_RETURN daplgo_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event);
DAT_RETURN daplgo_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT *event, DAT_COUNT *more);
DAT_RETURN daplgo_extension(DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args);
#pragma GCC visibility pop

#endif
