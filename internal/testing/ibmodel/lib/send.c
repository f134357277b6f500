// The requester: posting, retries and flushing.

#include "model.h"

enum { RNR_FOREVER = 7 };

// A request is the copy of one that has to wait. Inline data follows its segments.
struct request {
	STAILQ_ENTRY(request) link;
	uint32_t sequence;
	struct ibv_send_wr wr;
	struct ibv_sge segments[];
};

static uint64_t length_of(const struct ibv_send_wr *wr)
{
	uint64_t length = 0;
	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

static bool fetches(const struct ibv_send_wr *wr) { return wr->opcode == IBV_WR_RDMA_READ || is_atomic(wr); }

// rnr_delay decodes a responder's RNR timer, in nanoseconds.
static uint64_t rnr_delay(uint8_t code)
{
	return code == 1 ? 10000 : code == 0 ? 655360000 : (code % 2 ? 15000ULL : 10000ULL) << code / 2;
}

// transmit tries a request once. Time is when it completes or, after NOT_READY, how long to wait.
static int transmit(struct qp *qp, const struct ibv_send_wr *wr, uint64_t length, uint64_t *time)
{
	if (qp->attr.qp_state != IBV_QPS_RTS)
		return IBV_WC_WR_FLUSH_ERR;
	if (length > MAX_MESSAGE)
		return IBV_WC_LOC_LEN_ERR;
	if (wr->opcode == IBV_WR_RDMA_READ && (uint32_t)wr->num_sge > qp->port->profile.read_segments)
		return IBV_WC_LOC_QP_OP_ERR;
	if (!(wr->send_flags & IBV_SEND_INLINE) && !registered(qp->verbs.pd, wr->sg_list, wr->num_sge, fetches(wr) ? IBV_ACCESS_LOCAL_WRITE : 0))
		return IBV_WC_LOC_PROT_ERR;
	struct qp *peer = route(qp, length);
	if (!peer)
		return DROPPED;

	uint64_t arrival = fetches(wr) ? occupy(peer, qp, length) : occupy(qp, peer, length);
	lock(lock_of(peer->verbs.pd));
	int status = respond(peer, wr, length, arrival);
	unlock(lock_of(peer->verbs.pd));
	*time = status == NOT_READY ? rnr_delay(peer->attr.min_rnr_timer) : arrival + peer->port->latency;
	return status;
}

static enum ibv_wc_opcode opcode_of(const struct ibv_send_wr *wr)
{
	static const enum ibv_wc_opcode opcodes[] = {
		[IBV_WR_SEND] = IBV_WC_SEND,
		[IBV_WR_SEND_WITH_IMM] = IBV_WC_SEND,
		[IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE,
		[IBV_WR_RDMA_WRITE_WITH_IMM] = IBV_WC_RDMA_WRITE,
		[IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,
		[IBV_WR_ATOMIC_CMP_AND_SWP] = IBV_WC_COMP_SWAP,
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
	};
	return opcodes[wr->opcode];
}

// attempt finishes a request, or else sets the time of its next try and returns false.
static bool attempt(struct qp *qp, const struct ibv_send_wr *wr, uint32_t sequence)
{
	uint64_t length = length_of(wr), time = 0;
	int status = transmit(qp, wr, length, &time);
	if (status == DROPPED && qp->retries++ <= qp->attr.retry_cnt) {
		qp->retry_at = qp->attr.timeout ? now() + (4096ULL << qp->attr.timeout) : NEVER;
		return false;
	}
	if (status == NOT_READY && (qp->attr.rnr_retry == RNR_FOREVER || qp->rnr_retries++ < qp->attr.rnr_retry)) {
		qp->retry_at = now() + time;
		return false;
	}
	qp->retries = qp->rnr_retries = 0;
	if (status < 0)
		status = status == DROPPED ? IBV_WC_RETRY_EXC_ERR : IBV_WC_RNR_RETRY_EXC_ERR, time = 0;

	if (status != IBV_WC_SUCCESS || wr->send_flags & IBV_SEND_SIGNALED || qp->signal_all) {
		// The opcode of a failure is undefined, so it is the one most likely to mislead.
		struct ibv_wc wc = {.wr_id = wr->wr_id, .status = status, .opcode = status ? IBV_WC_RECV : opcode_of(wr), .qp_num = qp->verbs.qp_num,
				    .byte_len = fetches(wr) ? length : 0};
		complete(qp->verbs.send_cq, &(struct completion){wc, time, qp, sequence});
	}
	if (status != IBV_WC_SUCCESS) {
		lock(lock_of(qp->verbs.pd));
		enter_error(qp);
		unlock(lock_of(qp->verbs.pd));
	}
	return true;
}

static void keep(struct qp *qp, const struct ibv_send_wr *wr, uint32_t sequence)
{
	bool is_inline = wr->send_flags & IBV_SEND_INLINE;
	struct request *request = malloc(sizeof *request + wr->num_sge * sizeof *wr->sg_list + (is_inline ? length_of(wr) : 0));
	*request = (struct request){.sequence = sequence, .wr = *wr};
	request->wr.sg_list = memcpy(request->segments, wr->sg_list, wr->num_sge * sizeof *wr->sg_list);
	char *data = (char *)(request->segments + wr->num_sge);
	for (struct ibv_sge *s = request->segments; is_inline && s < request->segments + wr->num_sge; data += s->length, s++)
		s->addr = (uintptr_t)memcpy(data, (void *)s->addr, s->length);
	STAILQ_INSERT_TAIL(&qp->waiting, request, link);
}

static int refusal(const struct qp *qp, const struct ibv_send_wr *wr)
{
	if (qp->attr.qp_state < IBV_QPS_RTS || wr->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD || (uint32_t)wr->num_sge > qp->attr.cap.max_send_sge)
		return EINVAL;
	if (wr->send_flags & IBV_SEND_INLINE && (fetches(wr) || length_of(wr) > qp->attr.cap.max_inline_data))
		return EINVAL;
	return qp->posted - LOAD(qp->freed) >= qp->attr.cap.max_send_wr ? ENOMEM : 0;
}

int post_send(struct ibv_qp *verbs, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct qp *qp = (struct qp *)verbs;
	int error = 0;
	lock(&qp->send_lock);
	bool flowed = STAILQ_EMPTY(&qp->waiting);
	for (; wr && !(error = refusal(qp, wr)); wr = wr->next) {
		qp->posted++;
		if (!STAILQ_EMPTY(&qp->waiting) || !attempt(qp, wr, qp->posted))
			keep(qp, wr, qp->posted);
	}
	bool stalled = flowed && !STAILQ_EMPTY(&qp->waiting);
	unlock(&qp->send_lock);
	if (stalled)
		ring_doorbell(self);
	*bad = wr;
	return error;
}

// retry_if_due goes on with the requests that wait, and returns when it should be called again.
uint64_t retry_if_due(struct qp *qp)
{
	if (!LOAD(STAILQ_FIRST(&qp->waiting)))
		return NEVER;
	lock(&qp->send_lock);
	struct request *request;
	bool due = qp->attr.qp_state != IBV_QPS_RTS || qp->retry_at <= now();
	while (due && (request = STAILQ_FIRST(&qp->waiting)) && (qp->attr.qp_state == IBV_QPS_RESET || attempt(qp, &request->wr, request->sequence))) {
		STAILQ_REMOVE_HEAD(&qp->waiting, link);
		free(request);
	}
	uint64_t next = STAILQ_EMPTY(&qp->waiting) ? NEVER : qp->retry_at;
	unlock(&qp->send_lock);
	return next;
}
