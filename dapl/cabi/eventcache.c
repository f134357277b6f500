/* Taking events. Go is entered only when the EVD's event cache cannot answer. */

#include "_cgo_export.h"

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* cache_of returns NULL for anything but an open EVD, and leaves the refusal to Go. */
static struct daplgo_event_cache *cache_of(DAT_EVD_HANDLE evd)
{
	uintptr_t offset = (uintptr_t)evd - (uintptr_t)daplgo_cells;
	if (offset >= sizeof daplgo_cells || offset % sizeof daplgo_cells[0] != 0)
		return NULL;
	return LOAD(((struct daplgo_cell *)evd)->cache);
}

/* take moves the oldest event out, if there are at least threshold. */
static int take(struct daplgo_event_cache *cache, uint32_t threshold, DAT_EVENT *event, DAT_COUNT *more)
{
	if (!cache)
		return 0;
	uint32_t head = LOAD(cache->head), ready;
	do {
		if ((ready = LOAD(cache->tail) - head) < threshold)
			return 0;
		/* The copy can be torn only if another thread took this event, and then the exchange fails. */
		*event = cache->events[head % DAPLGO_EVENT_CACHE_SIZE];
	} while (!__atomic_compare_exchange_n(&cache->head, &head, head + 1, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
	if (more)
		*more = ready - 1 + LOAD(cache->backlog);
	return 1;
}

DAT_RETURN daplgo_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	if (daplgo_forked)
		return DAPLGO_FORKED;
	if (!event)
		return DAPLGO_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);

	DAT_RETURN status = DAT_SUCCESS;
	while (status == DAT_SUCCESS && !take(cache_of(evd), 1, event, NULL))
		status = daplgo_evd_poll((uintptr_t)evd);
	return status;
}

DAT_RETURN daplgo_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT *event, DAT_COUNT *more)
{
	if (daplgo_forked)
		return DAPLGO_FORKED;
	if (!event)
		return DAPLGO_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG4);

	struct daplgo_event_cache *cache = cache_of(evd);
	if (cache && threshold > 0 && !LOAD(cache->unwaitable) && take(cache, threshold, event, more))
		return DAT_SUCCESS;

	DAT_RETURN status;
	do
		status = daplgo_evd_await((uintptr_t)evd, timeout, threshold, more);
	while (status == DAT_SUCCESS && !take(cache_of(evd), 1, event, more));
	return status;
}
