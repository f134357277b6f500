/* Polling and waiting. An event comes from the EVD's event cache, else straight from an adapter, else from Go. */

#include <time.h>

#include "_cgo_export.h"

/* take moves the oldest event out, if there are at least threshold. */
static bool take(struct daplgo_event_cache *cache, uint32_t threshold, DAT_EVENT *event, DAT_COUNT *more)
{
	if (!cache)
		return false;
	uint32_t head = LOAD(cache->head), ready;
	do {
		if ((ready = LOAD(cache->tail) - head) < threshold)
			return false;
		/* The copy can be torn only if another thread took this event, and then the exchange fails. */
		*event = cache->events[head % DAPLGO_EVENT_CACHE_SIZE];
	} while (!__atomic_compare_exchange_n(&cache->head, &head, head + 1, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
	if (more)
		*more = ready - 1 + LOAD(cache->backlog);
	return true;
}

/* cache_of returns NULL for anything but an open EVD, and leaves the refusal to Go. */
static struct daplgo_event_cache *cache_of(struct daplgo_cell *cell) { return cell ? LOAD(cell->cache) : NULL; }

DAT_RETURN daplgo_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	if (daplgo_forked)
		return DAPLGO_FORKED;
	if (!event)
		return DAPLGO_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);

	struct daplgo_cell *cell = daplgo_cell_of(evd);
	struct daplgo_event_cache *cache = cache_of(cell);
	if (take(cache, 1, event, NULL))
		return DAT_SUCCESS;
	DAT_RETURN status = DAPLGO_ASK_GO;
	if (cache) {
		struct daplgo_cancellation cancellation = daplgo_disable_cancellation();
		status = daplgo_take_completion(cell, false, event, NULL);
		daplgo_restore_cancellation(cancellation);
	}
	if (status != DAPLGO_ASK_GO)
		return status;
	do
		status = IN_GO(daplgo_evd_poll(H(evd)));
	while (status == DAT_SUCCESS && !take(cache_of(cell), 1, event, NULL));
	return status;
}

int64_t daplgo_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int64_t daplgo_time_left(const struct daplgo_wait *wait)
{
	int64_t spent = daplgo_now() - wait->start;
	return spent < wait->timeout ? wait->timeout - spent : 0;
}

static int64_t nanoseconds(DAT_TIMEOUT timeout) { return timeout == DAT_TIMEOUT_INFINITE ? DAPLGO_FOREVER : timeout * 1000LL; }

static void abandon(void *pending)
{
	IN_GO(daplgo_wait_abandon(pending));
	while (sem_wait(&((struct daplgo_long_wait *)pending)->done) != 0)
		;
	free(pending);
}

/* sleep_through returns the outcome of a wait that goes on in a goroutine. Meanwhile the thread takes signals and can be cancelled. */
static DAT_RETURN sleep_through(struct daplgo_long_wait *pending, struct daplgo_cancellation cancellation, uintptr_t *handle)
{
	struct _pthread_cleanup_buffer cleanup;
	_pthread_cleanup_push(&cleanup, abandon, pending);
	pthread_setcancelstate(cancellation.state, NULL);
	while (sem_wait(&pending->done) != 0)
		;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	_pthread_cleanup_pop(&cleanup, 0);

	DAT_RETURN status = pending->status;
	if (handle)
		*handle = pending->handle;
	free(pending);
	return status;
}

static DAT_RETURN wait_in_go(const struct daplgo_wait *wait, DAT_EVD_HANDLE evd, DAT_COUNT threshold, bool is_waiter)
{
	for (;; is_waiter = false) {
		uintptr_t pending = 0;
		DAT_RETURN status = IN_GO(daplgo_evd_await(H(evd), daplgo_time_left(wait), threshold, is_waiter, &pending));
		if (pending)
			status = sleep_through((struct daplgo_long_wait *)pending, wait->cancellation, NULL);
		if (status != DAT_SUCCESS || take(cache_of(wait->cell), 1, wait->event, wait->more))
			return status;
	}
}

/* end_wait makes a wait that found nothing a point of cancellation, however short it was. */
static DAT_RETURN end_wait(DAT_RETURN status, struct daplgo_cancellation cancellation)
{
	daplgo_restore_cancellation(cancellation);
	if (status != DAT_SUCCESS)
		pthread_testcancel();
	return status;
}

DAT_RETURN daplgo_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, DAT_EVENT *event, DAT_COUNT *more)
{
	if (daplgo_forked)
		return DAPLGO_FORKED;
	if (!event)
		return DAPLGO_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG4);

	struct daplgo_cell *cell = daplgo_cell_of(evd);
	struct daplgo_event_cache *cache = cache_of(cell);
	if (cache && threshold > 0 && !LOAD(cache->unwaitable) && take(cache, threshold, event, more))
		return DAT_SUCCESS;

	struct daplgo_wait wait = {cell, event, more, .timeout = nanoseconds(timeout), .cancellation = daplgo_disable_cancellation()};
	DAT_RETURN status = cache && threshold == 1 ? daplgo_take_completion(cell, true, event, more) : DAPLGO_ASK_GO;
	bool is_waiter = status == DAT_QUEUE_EMPTY;
	if (status != DAT_SUCCESS)
		wait.start = daplgo_now();
	if (is_waiter)
		status = daplgo_await_completion(&wait);
	bool asks_go = status == DAPLGO_ASK_GO;
	if (asks_go)
		status = wait_in_go(&wait, evd, threshold, is_waiter);
	if (status != DAT_SUCCESS && cache && more)
		*more = asks_go ? LOAD(cache->tail) - LOAD(cache->head) + LOAD(cache->backlog) : 0;
	return end_wait(status, wait.cancellation);
}

DAT_RETURN daplgo_wait_on_cno(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd)
{
	if (daplgo_forked)
		return DAPLGO_FORKED;
	struct daplgo_cancellation cancellation = daplgo_disable_cancellation();
	uintptr_t pending = 0;
	DAT_RETURN status = IN_GO(daplgo_cno_wait(H(cno), nanoseconds(timeout), OUT_H(evd), &pending));
	if (pending)
		status = sleep_through((struct daplgo_long_wait *)pending, cancellation, OUT_H(evd));
	return end_wait(status, cancellation);
}
