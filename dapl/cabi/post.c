/* Posting without entering Go. Whatever is unusual, or would be refused, is left to post.go. */

#include "_cgo_export.h"
#include "datapath.h"

enum { MAX_SEGMENTS = 16 };

static DAT_RETURN translate(const struct daplgo_queue *queue, DAT_COUNT count, const DAT_LMR_TRIPLET *iov, struct request *request,
			    struct ibv_sge *segments)
{
	bool written = request->op == OP_RECV || request->op == OP_READ;
	int64_t length = 0;
	if ((uint32_t)count > queue->segments || count > MAX_SEGMENTS || (count > 0 && !iov) ||
	    (request->op == OP_READ && (uint32_t)count > queue->read_segments))
		return DAPLGO_ASK_GO;
	for (const DAT_LMR_TRIPLET *t = iov; t < iov + count; t++) {
		if (t->segment_length == 0)
			continue;
		if (t->lmr_context >= DAPLGO_MAX_HANDLES)
			return DAPLGO_ASK_GO;
		const struct daplgo_region *region = &daplgo_regions[t->lmr_context];
		uint64_t offset = t->virtual_address - region->address;
		if (region->zone != queue->zone || offset > region->length || t->segment_length > region->length - offset ||
		    (written && !region->writable))
			return DAPLGO_ASK_GO;
		segments[request->segments++] = (struct ibv_sge){t->virtual_address, t->segment_length, region->key};
		length += t->segment_length;
	}
	request->length = length;
	return length > queue->max_message ? DAPLGO_ASK_GO : DAT_SUCCESS;
}

static DAT_RETURN submit(struct daplgo_queue *queue, DAT_COUNT count, const DAT_LMR_TRIPLET *iov, uint64_t cookie, struct request *request)
{
	struct kubedapl_qp *qp = queue->qp;
	struct ibv_sge segments[MAX_SEGMENTS];
	bool receive = request->op == OP_RECV;
	uint32_t head = queue->head;

	if (head - LOAD(queue->tail) >= queue->depth)
		return DAPLGO_QUEUE_FULL;
	if (!(receive || LOAD(qp->posted)) || translate(queue, count, iov, request, segments) != DAT_SUCCESS)
		return DAPLGO_ASK_GO;
	request->id = (uint64_t)queue->index << 32 | head;
	queue->slots[head & queue->mask] =
		(struct daplgo_slot){cookie, request->length, request->op, request->flags & FLAG_SIGNALED ? SUPPRESS_NEVER : SUPPRESS_ON_SUCCESS};
	STORE(queue->head, head + 1); /* before the post: work may complete at once */
	if ((receive ? kubedapl_post_recv : kubedapl_post)(qp, request, 1, segments).error == 0)
		return DAT_SUCCESS;
	STORE(queue->head, head);
	return DAPLGO_ASK_GO;
}

static DAT_RETURN post(DAT_EP_HANDLE ep, uint8_t op, DAT_COUNT count, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		       DAT_COMPLETION_FLAGS flags)
{
	struct daplgo_cell *cell = daplgo_cell_of(ep);
	if (daplgo_forked)
		return DAPLGO_FORKED;
	if (!cell || (!remote && (op == OP_READ || op == OP_WRITE)))
		return DAPLGO_ASK_GO;

	struct request request = {
		.op = op,
		.remote_addr = remote ? remote->virtual_address : 0,
		.remote_key = remote ? remote->rmr_context : 0,
		.flags = (flags & DAT_COMPLETION_SUPPRESS_FLAG ? 0 : FLAG_SIGNALED) | (flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG ? FLAG_SOLICITED : 0) |
			 (flags & DAT_COMPLETION_BARRIER_FENCE_FLAG ? FLAG_FENCE : 0),
	};
	struct daplgo_gate *gate = op == OP_RECV ? &cell->recvs : &cell->requests;
	struct daplgo_cancellation cancellation = daplgo_disable_cancellation();
	struct daplgo_queue *queue = daplgo_borrow(gate);
	DAT_RETURN status = DAPLGO_ASK_GO;
	if (queue) {
		status = submit(queue, count, iov, cookie.as_64, &request);
		daplgo_give_back(gate);
	}
	daplgo_restore_cancellation(cancellation);
	return status;
}

#define OR_IN_GO(attempt, call)                                        \
	({                                                             \
		DAT_RETURN status_ = attempt;                          \
		status_ == DAPLGO_ASK_GO ? IN_GO(call) : status_;      \
	})

DAT_RETURN daplgo_send(DAT_EP_HANDLE ep, DAT_COUNT n, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return OR_IN_GO(post(ep, OP_SEND, n, iov, cookie, NULL, flags), daplgo_ep_post_send(H(ep), n, ARRAY(iov, n), cookie.as_64, flags));
}

DAT_RETURN daplgo_recv(DAT_EP_HANDLE ep, DAT_COUNT n, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return OR_IN_GO(post(ep, OP_RECV, n, iov, cookie, NULL, 0), daplgo_ep_post_recv(H(ep), n, ARRAY(iov, n), cookie.as_64));
}

DAT_RETURN daplgo_read(DAT_EP_HANDLE ep, DAT_COUNT n, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *from,
		       DAT_COMPLETION_FLAGS flags)
{
	return OR_IN_GO(post(ep, OP_READ, n, iov, cookie, from, flags),
			daplgo_ep_post_rdma_read(H(ep), n, ARRAY(iov, n), cookie.as_64, (DAT_RMR_TRIPLET *)from, flags));
}

DAT_RETURN daplgo_write(DAT_EP_HANDLE ep, DAT_COUNT n, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *to,
			DAT_COMPLETION_FLAGS flags)
{
	return OR_IN_GO(post(ep, OP_WRITE, n, iov, cookie, to, flags),
			daplgo_ep_post_rdma_write(H(ep), n, ARRAY(iov, n), cookie.as_64, (DAT_RMR_TRIPLET *)to, flags));
}
