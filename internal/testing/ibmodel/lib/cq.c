// Completion queues and their channels. A completion shows only once it is due.

#include "model.h"

#include <fcntl.h>

struct channel {
	struct ibv_comp_channel verbs;
	int events; // the other end of fd
};

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
	int events[2];
	if (pipe2(events, O_CLOEXEC) != 0)
		return NULL;
	fcntl(events[1], F_SETFL, O_NONBLOCK);
	struct channel *channel = allocate(sizeof *channel);
	*channel = (struct channel){{.context = context, .fd = events[0]}, events[1]};
	return &channel->verbs;
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel) { return close(((struct channel *)channel)->events) | close(channel->fd); }

int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **context)
{
	if (read(channel->fd, cq, sizeof *cq) != sizeof *cq)
		return -1;
	*context = (*cq)->cq_context;
	return 0;
}

void ibv_ack_cq_events(struct ibv_cq *cq, unsigned count) {}

int ibv_resize_cq(struct ibv_cq *verbs, int depth)
{
	struct cq *cq = (struct cq *)verbs;
	if (depth < 1 || depth > MAX_CQ_DEPTH || (uint32_t)depth < cq->tail - cq->head)
		return EINVAL;
	uint32_t mask = UINT32_MAX >> __builtin_clz(depth);
	struct completion *ring = allocate((mask + 1) * sizeof *ring);
	lock(&cq->lock);
	for (uint32_t i = cq->head; i != cq->tail; i++)
		ring[i & mask] = cq->ring[i & cq->mask];
	cq->ring = ring;
	cq->mask = verbs->cqe = mask;
	unlock(&cq->lock);
	return 0;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int depth, void *cq_context, struct ibv_comp_channel *channel, int vector)
{
	struct cq *cq = allocate(sizeof *cq);
	*cq = (struct cq){.verbs = {.context = context, .channel = channel, .cq_context = cq_context}, .owner = self};
	if (ibv_resize_cq(&cq->verbs, depth) != 0)
		return refuse(EINVAL);
	pthread_mutex_lock(&process_mutex);
	LIST_INSERT_HEAD(&cqs, cq, link);
	pthread_mutex_unlock(&process_mutex);
	return &cq->verbs;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	pthread_mutex_lock(&process_mutex);
	LIST_REMOVE((struct cq *)cq, link);
	pthread_mutex_unlock(&process_mutex);
	return 0;
}

int poll_cq(struct ibv_cq *verbs, int count, struct ibv_wc *out)
{
	struct cq *cq = (struct cq *)verbs;
	uint64_t time = 0;
	int n = 0;
	lock(&cq->lock);
	for (; n < count && cq->head != cq->tail; cq->head++) {
		const struct completion *next = &cq->ring[cq->head & cq->mask];
		if (next->due > time && next->due > (time = now()))
			break;
		out[n++] = next->wc;
		if (next->sender)
			STORE(next->sender->freed, next->sequence);
	}
	unlock(&cq->lock);
	return n;
}

// notify_if_due sends the event of an armed queue, or returns when it will be due. Only the owner calls it.
uint64_t notify_if_due(struct cq *cq)
{
	if (!LOAD(cq->armed))
		return NEVER;
	lock(&cq->lock);
	uint64_t due = cq->armed && cq->head != cq->tail ? cq->ring[cq->head & cq->mask].due : NEVER;
	bool fires = due <= now();
	cq->armed &= !fires;
	unlock(&cq->lock);
	if (fires && write(((struct channel *)cq->verbs.channel)->events, &cq, sizeof cq) < 0)
		return NEVER; // thousands are unread, and one of them will do
	return fires ? NEVER : due;
}

static void notify(struct cq *cq)
{
	if (cq->owner != self || notify_if_due(cq) != NEVER)
		ring_doorbell(cq->owner);
}

// As on mlx5, a completion that has not been polled counts as the next one.
int arm_cq(struct ibv_cq *verbs, int solicited_only)
{
	struct cq *cq = (struct cq *)verbs;
	lock(&cq->lock);
	cq->armed = verbs->channel != NULL;
	unlock(&cq->lock);
	notify(cq);
	return 0;
}

void complete(struct ibv_cq *verbs, const struct completion *completion)
{
	struct cq *cq = (struct cq *)verbs;
	lock(&cq->lock);
	bool awaited = cq->armed && cq->head == cq->tail;
	cq->overrun |= cq->tail - cq->head == cq->mask;
	if (!cq->overrun)
		cq->ring[cq->tail++ & cq->mask] = *completion;
	unlock(&cq->lock);
	if (awaited)
		notify(cq);
}
