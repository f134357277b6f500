/* Taking completions from an adapter, and waiting for them, without entering Go. Only plain successes are handled here. */

#define _GNU_SOURCE
#include <poll.h>
#include <sys/eventfd.h>

#include "_cgo_export.h"
#include "datapath.h"

static DAT_RETURN take(const struct daplgo_events *events, DAT_EVD_HANDLE evd, DAT_EVENT *event, DAT_COUNT *more)
{
	static const DAT_DTOS operations[] = {
		[OP_SEND] = DAT_DTO_SEND, [OP_WRITE] = DAT_DTO_RDMA_WRITE, [OP_READ] = DAT_DTO_RDMA_READ, [OP_RECV] = DAT_DTO_RECEIVE};
	struct kubedapl_cq *cq = events->cq;
	int ready = cq ? kubedapl_look_ahead(cq) : 0;
	if (ready <= 0)
		return ready == 0 ? DAT_QUEUE_EMPTY : DAPLGO_ASK_GO;

	const struct completion *done = &cq->ahead[cq->next];
	uint32_t index = done->id >> 32, n = done->id;
	struct daplgo_queue *queue = index < events->count ? events->queues[index] : NULL;
	if (!queue || done->status != STATUS_SUCCESS || n - queue->tail >= LOAD(queue->head) - queue->tail)
		return DAPLGO_ASK_GO;
	struct daplgo_slot slot = queue->slots[n & queue->mask];
	if (slot.suppression != SUPPRESS_NEVER || (slot.op == OP_RECV ? done->op != OP_RECV : slot.op > OP_READ))
		return DAPLGO_ASK_GO;

	STORE(queue->tail, n + 1);
	cq->next++;
	event->event_number = DAT_DTO_COMPLETION_EVENT;
	event->evd_handle = evd;
	event->event_data.dto_completion_event_data = (DAT_DTO_COMPLETION_EVENT_DATA){
		.ep_handle = (DAT_EP_HANDLE)queue->tag,
		.user_cookie.as_64 = slot.cookie,
		.status = DAT_DTO_SUCCESS,
		.transfered_length = slot.op == OP_RECV ? done->length : slot.length,
		.operation = operations[slot.op],
	};
	if (more)
		*more = ready - 1;
	return DAT_SUCCESS;
}

/* daplgo_take_completion makes the caller the EVD's waiter if it waits and finds none. */
DAT_RETURN daplgo_take_completion(struct daplgo_cell *cell, bool waits, DAT_EVENT *event, DAT_COUNT *more)
{
	struct daplgo_gate *gate = &cell->events;
	const struct daplgo_events *events = daplgo_borrow(gate);
	if (!events)
		return DAPLGO_ASK_GO;
	struct daplgo_event_cache *cache = LOAD(cell->cache);
	DAT_RETURN status;
	if (LOAD(gate->waiter))
		status = DAPLGO_HAS_WAITER;
	else if (!cache || LOAD(cache->waiting) || LOAD(cache->head) != LOAD(cache->tail)) /* another thread has fetched earlier events */
		status = DAPLGO_ASK_GO;
	else
		status = waits && !events->may_wait ? DAPLGO_ASK_GO : take(events, cell, event, more);
	if (waits && status == DAT_QUEUE_EMPTY)
		STORE(gate->waiter, 1);
	daplgo_give_back(gate);
	return status;
}

static void stop_waiting(void *gate) { STORE(((struct daplgo_gate *)gate)->waiter, 0); }

enum { CHANNEL, WAKE, DESCRIPTORS };

static void sleep_on(struct pollfd *watched, struct daplgo_gate *gate, const struct daplgo_wait *wait)
{
	int64_t left = daplgo_time_left(wait);
	struct timespec timeout = {left / 1000000000, left % 1000000000};
	struct _pthread_cleanup_buffer cleanup;
	_pthread_cleanup_push(&cleanup, stop_waiting, gate);
	pthread_setcancelstate(wait->cancellation.state, NULL);
	ppoll(watched, DESCRIPTORS, &timeout, NULL);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	_pthread_cleanup_pop(&cleanup, 0);
}

/* look is one turn of a wait: it polls and, once the spin is over, arms the queue and fills in what to sleep on. */
static DAT_RETURN look(const struct daplgo_events *events, const struct daplgo_wait *wait, int64_t spent, struct pollfd *watched)
{
	struct kubedapl_cq *cq = events->cq;
	if (!events->may_wait)
		return DAPLGO_ASK_GO;
	if (watched[CHANNEL].revents)
		kubedapl_take_event(cq);
	if (watched[WAKE].revents)
		eventfd_read(cq->wake_fd, &(eventfd_t){0});
	DAT_RETURN status = take(events, wait->cell, wait->event, wait->more);
	if (status != DAT_QUEUE_EMPTY || spent < events->spin)
		return status;
	watched[CHANNEL] = (struct pollfd){cq->event_fd, POLLIN};
	watched[WAKE] = (struct pollfd){cq->wake_fd, POLLIN};
	return kubedapl_arm(cq) == 0 ? take(events, wait->cell, wait->event, wait->more) : DAPLGO_ASK_GO;
}

/* daplgo_await_completion is for the EVD's waiter. With DAPLGO_ASK_GO it still is that, until Go takes over. */
DAT_RETURN daplgo_await_completion(const struct daplgo_wait *wait)
{
	struct daplgo_gate *gate = &wait->cell->events;
	struct pollfd watched[DESCRIPTORS] = {0};
	DAT_RETURN status;

	for (int64_t spent = 0; spent < wait->timeout; spent = daplgo_now() - wait->start) {
		const struct daplgo_events *events = daplgo_borrow(gate);
		if (!events)
			return DAPLGO_ASK_GO;
		status = look(events, wait, spent, watched);
		daplgo_give_back(gate);
		if (status == DAT_SUCCESS)
			stop_waiting(gate);
		if (status != DAT_QUEUE_EMPTY)
			return status;
		if (watched[CHANNEL].events)
			sleep_on(watched, gate, wait);
	}
	stop_waiting(gate);
	return DAPLGO_TIMEOUT;
}
