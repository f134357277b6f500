#include "datapath.h"

#include <endian.h>
#include <errno.h>

// Batches pass to the driver in chunks that fit a C program's small thread stacks.
enum { CHUNK = 32 };

static struct ibv_sge empty;

static int chunk_of(int remaining)
{
	return remaining < CHUNK ? remaining : CHUNK;
}

// Drivers disagree on how to return an errno.
static int errno_of(int result)
{
	return result == -1 ? errno : result < 0 ? -result : result;
}

static void fill_send(struct ibv_send_wr *wr, const struct request *req, uint32_t max_inline)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[OP_SEND] = IBV_WR_SEND,
		[OP_WRITE] = IBV_WR_RDMA_WRITE,
		[OP_READ] = IBV_WR_RDMA_READ,
		[OP_SEND_IMMEDIATE] = IBV_WR_SEND_WITH_IMM,
		[OP_WRITE_IMMEDIATE] = IBV_WR_RDMA_WRITE_WITH_IMM,
		[OP_FETCH_ADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		[OP_COMPARE_SWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
	};

	// The rest is for other kinds of queue pair, and clearing it would double the cost of a post.
	wr->wr_id = req->id;
	wr->next = wr + 1;
	wr->num_sge = req->segments;
	wr->opcode = opcodes[req->op];
	wr->send_flags = (req->flags & FLAG_SIGNALED ? IBV_SEND_SIGNALED : 0) |
			 (req->flags & FLAG_SOLICITED ? IBV_SEND_SOLICITED : 0) |
			 (req->flags & FLAG_FENCE ? IBV_SEND_FENCE : 0);
	wr->imm_data = htobe32(req->immediate);
	if (req->op == OP_FETCH_ADD || req->op == OP_COMPARE_SWAP) {
		wr->wr.atomic.remote_addr = req->remote_addr;
		wr->wr.atomic.rkey = req->remote_key;
		wr->wr.atomic.compare_add = req->op == OP_FETCH_ADD ? req->operand : req->compare;
		wr->wr.atomic.swap = req->operand;
		return;
	}
	wr->wr.rdma.remote_addr = req->remote_addr;
	wr->wr.rdma.rkey = req->remote_key;
	// Inline data is copied now, too early for a request that waits for a read to fill it.
	if (req->op != OP_READ && !(req->flags & FLAG_FENCE) && req->length > 0 && req->length <= max_inline)
		wr->send_flags |= IBV_SEND_INLINE;
}

struct posted kubedapl_post(const struct kubedapl_qp *qp, const struct request *reqs, int count, struct ibv_sge *segments)
{
	struct ibv_send_wr wrs[CHUNK];

	for (int done = 0, n; done < count; done += n) {
		n = chunk_of(count - done);
		for (int i = 0; i < n; i++) {
			const struct request *req = &reqs[done + i];

			fill_send(&wrs[i], req, qp->max_inline);
			wrs[i].sg_list = segments;
			segments += req->segments;
			if (qp->pad && req->op == OP_READ && req->segments == 0) {
				wrs[i].sg_list = &empty;
				wrs[i].num_sge = 1;
			}
		}
		wrs[n - 1].next = NULL;

		struct ibv_send_wr *bad = NULL;
		int result = ibv_post_send((struct ibv_qp *)qp->qp, wrs, &bad);
		if (result)
			return (struct posted){done + (bad ? bad - wrs : 0), errno_of(result)};
	}
	return (struct posted){count, 0};
}

struct posted kubedapl_post_recv(const struct kubedapl_qp *qp, const struct request *reqs, int count, struct ibv_sge *segments)
{
	struct ibv_recv_wr wrs[CHUNK];

	for (int done = 0, n; done < count; done += n) {
		n = chunk_of(count - done);
		for (int i = 0; i < n; i++) {
			const struct request *req = &reqs[done + i];

			wrs[i] = (struct ibv_recv_wr){
				.wr_id = req->id, .next = &wrs[i + 1], .sg_list = segments, .num_sge = req->segments};
			segments += req->segments;
			if (qp->pad && req->segments == 0) {
				wrs[i].sg_list = &empty;
				wrs[i].num_sge = 1;
			}
		}
		wrs[n - 1].next = NULL;

		struct ibv_recv_wr *bad = NULL;
		int result = qp->qp ? ibv_post_recv((struct ibv_qp *)qp->qp, wrs, &bad) :
				      ibv_post_srq_recv((struct ibv_srq *)qp->srq, wrs, &bad);
		if (result)
			return (struct posted){done + (bad ? bad - wrs : 0), errno_of(result)};
	}
	return (struct posted){count, 0};
}

static uint8_t status_of(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_WR_FLUSH_ERR:
		return STATUS_FLUSHED;
	case IBV_WC_LOC_LEN_ERR:
		return STATUS_LOCAL_LENGTH;
	case IBV_WC_LOC_PROT_ERR:
	case IBV_WC_LOC_ACCESS_ERR:
		return STATUS_LOCAL_PROTECTION;
	case IBV_WC_BAD_RESP_ERR:
		return STATUS_BAD_RESPONSE;
	case IBV_WC_REM_ACCESS_ERR:
		return STATUS_REMOTE_ACCESS;
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_OP_ERR:
	case IBV_WC_REM_ABORT_ERR:
		return STATUS_REMOTE_RESPONDER;
	case IBV_WC_RETRY_EXC_ERR:
	case IBV_WC_RESP_TIMEOUT_ERR:
		return STATUS_RETRY_EXCEEDED;
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return STATUS_RECEIVER_NOT_READY;
	default:
		return STATUS_LOCAL_QP;
	}
}

static struct completion completion_of(const struct ibv_wc *wc)
{
	// Only siw defines the opcode of a failure, and only its completionSorter reads it.
	struct completion c = {.id = wc->wr_id, .qp = wc->qp_num, .op = wc->opcode & IBV_WC_RECV ? OP_RECV : OP_SEND};

	if (wc->status != IBV_WC_SUCCESS) {
		c.status = status_of(wc->status);
	} else if (c.op == OP_RECV) {
		c.length = wc->byte_len;
		if (wc->wc_flags & IBV_WC_WITH_IMM) {
			c.immediate = be32toh(wc->imm_data);
			c.op = wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM ? OP_WRITE_IMMEDIATE : OP_SEND_IMMEDIATE;
		}
	}
	return c;
}

struct polled kubedapl_poll(struct kubedapl_cq *cq, struct completion *out, int count)
{
	struct ibv_wc wcs[CHUNK];
	struct polled polled = {0};

	while (cq->next < cq->count && polled.count < count) {
		polled.failures |= cq->ahead[cq->next].status != STATUS_SUCCESS;
		out[polled.count++] = cq->ahead[cq->next++];
	}
	while (polled.count < count) {
		int want = chunk_of(count - polled.count);
		int got = ibv_poll_cq((struct ibv_cq *)cq->cq, want, wcs);

		if (got < 0 && polled.count == 0)
			polled.count = -1;
		for (int i = 0; i < got; i++) {
			if (wcs[i].wr_id == INTERNAL_REQUEST)
				continue;
			polled.failures |= wcs[i].status != IBV_WC_SUCCESS;
			out[polled.count++] = completion_of(&wcs[i]);
		}
		if (got < want)
			break;
	}
	return polled;
}

int kubedapl_look_ahead(struct kubedapl_cq *cq)
{
	if (cq->next >= cq->count) {
		int count = kubedapl_poll(cq, cq->ahead, LOOKAHEAD).count;

		cq->next = 0;
		cq->count = count;
	}
	return cq->count - cq->next;
}

int kubedapl_arm(const struct kubedapl_cq *cq)
{
	return errno_of(ibv_req_notify_cq((struct ibv_cq *)cq->cq, 0));
}

int kubedapl_take_event(struct kubedapl_cq *cq)
{
	enum { ACKNOWLEDGE_BATCH = 256 }; // since acknowledging takes a mutex
	struct ibv_cq *verbs = (struct ibv_cq *)cq->cq;
	void *context;

	while (ibv_get_cq_event(verbs->channel, &verbs, &context))
		if (errno != EINTR)
			return errno;
	if (++cq->unacknowledged == ACKNOWLEDGE_BATCH) {
		ibv_ack_cq_events(verbs, cq->unacknowledged);
		cq->unacknowledged = 0;
	}
	return 0;
}
