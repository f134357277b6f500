// Making queue pairs, and moving them through their states as strictly as the kernel does.

#include "model.h"

// About what mlx5 pins for each entry of a queue, and for a queue pair's doorbell.
enum { SEND_ENTRY_SIZE = 256, RECEIVE_ENTRY_SIZE = 64, DOORBELL_SIZE = 4096 };

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	const struct profile *profile = &port_of(pd->context)->profile;
	struct ibv_qp_cap *cap = &init->cap;
	if (init->qp_type != IBV_QPT_RC)
		return refuse(EOPNOTSUPP);
	if (cap->max_send_wr > profile->depth || cap->max_recv_wr > profile->advertised_depth ||
	    MAX(cap->max_send_sge, cap->max_recv_sge) > profile->segments || cap->max_inline_data > profile->inline_bytes)
		return refuse(EINVAL);
	size_t locked = profile->locks_queues ? cap->max_send_wr * SEND_ENTRY_SIZE + cap->max_recv_wr * RECEIVE_ENTRY_SIZE + DOORBELL_SIZE : 0;
	if (!lock_memory(pd->context, locked))
		return refuse(ENOMEM);

	struct qp *qp = allocate(sizeof *qp);
	*qp = (struct qp){
		.verbs = {.context = pd->context, .qp_context = init->qp_context, .pd = pd, .qp_type = IBV_QPT_RC,
			  .send_cq = init->send_cq, .recv_cq = init->recv_cq, .srq = init->srq},
		.owner = self,
		.port = port_of(pd->context),
		.attr.cap = *cap,
		.signal_all = init->sq_sig_all,
		.receives = init->srq ? &((struct srq *)init->srq)->receives : &qp->own_receives,
		.locked = locked,
		.retry_at = NEVER,
	};
	STAILQ_INIT(&qp->waiting);
	init_receives(&qp->own_receives, init->srq ? 0 : cap->max_recv_wr, cap->max_recv_sge);

	for (int tries = 0; tries < TABLE_SIZE; tries++) {
		struct qp *none = NULL;
		qp->verbs.qp_num = __atomic_add_fetch(&fabric->last_qp, 1, __ATOMIC_RELAXED) % (1 << 24);
		if (__atomic_compare_exchange_n(&fabric->qps[qp->verbs.qp_num % TABLE_SIZE], &none, qp, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
			pthread_mutex_lock(&process_mutex);
			LIST_INSERT_HEAD(&qps, qp, link);
			pthread_mutex_unlock(&process_mutex);
			return &qp->verbs;
		}
	}
	lock_memory(pd->context, -locked);
	return refuse(ENOMEM);
}

int ibv_destroy_qp(struct ibv_qp *verbs)
{
	struct qp *qp = (struct qp *)verbs;
	pthread_mutex_lock(&process_mutex);
	LIST_REMOVE(qp, link);
	pthread_mutex_unlock(&process_mutex);
	ibv_modify_qp(verbs, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RESET}, IBV_QP_STATE);
	STORE(fabric->qps[verbs->qp_num % TABLE_SIZE], NULL);
	lock_memory(verbs->context, -qp->locked);
	return 0;
}

static const struct transition {
	enum ibv_qp_state from, to;
	int required, optional;
} transitions[] = {
	{IBV_QPS_RESET, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, 0},
	{IBV_QPS_INIT, IBV_QPS_INIT, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
	{IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	 IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
	{IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
	 IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER},
	{IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER},
};

static bool allowed(enum ibv_qp_state from, enum ibv_qp_state to, int mask)
{
	for (const struct transition *t = transitions; t < transitions + sizeof transitions / sizeof *t; t++)
		if (t->from == from && t->to == to)
			return (mask & ~t->optional) == t->required;
	return (to == IBV_QPS_RESET || to == IBV_QPS_ERR) && mask == 0;
}

static bool fits(const struct port *port, const struct ibv_qp_attr *attr)
{
	const struct ibv_ah_attr *path = &attr->ah_attr;
	bool addressed = attr->qp_state == IBV_QPS_RTR || attr->qp_state == IBV_QPS_RTS;
	if (attr->pkey_index >= MAX_PKEYS || MAX(attr->max_rd_atomic, attr->max_dest_rd_atomic) > port->profile.reads)
		return false;
	return !addressed || (attr->port_num == 1 && path->sl < 16 && attr->path_mtu >= IBV_MTU_256 && attr->path_mtu <= IBV_MTU_4096 &&
			      (path->is_global ? path->grh.sgid_index == 0 : !port->profile.needs_grh));
}

int ibv_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask)
{
	struct qp *qp = (struct qp *)verbs;
	lock(&qp->send_lock);
	lock(lock_of(verbs->pd));
	struct ibv_qp_attr next = qp->attr;
#define TAKE(bit, field) next.field = mask & IBV_QP_##bit ? attr->field : next.field
	TAKE(STATE, qp_state), TAKE(PKEY_INDEX, pkey_index), TAKE(PORT, port_num), TAKE(ACCESS_FLAGS, qp_access_flags);
	TAKE(AV, ah_attr), TAKE(PATH_MTU, path_mtu), TAKE(DEST_QPN, dest_qp_num), TAKE(RQ_PSN, rq_psn), TAKE(SQ_PSN, sq_psn);
	TAKE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic), TAKE(MAX_QP_RD_ATOMIC, max_rd_atomic), TAKE(MIN_RNR_TIMER, min_rnr_timer);
	TAKE(TIMEOUT, timeout), TAKE(RETRY_CNT, retry_cnt), TAKE(RNR_RETRY, rnr_retry);
	bool valid = allowed(qp->attr.qp_state, next.qp_state, mask & ~IBV_QP_STATE) && fits(qp->port, &next);
	if (valid) {
		if (next.qp_state == IBV_QPS_ERR)
			enter_error(qp);
		if (next.qp_state == IBV_QPS_RESET)
			qp->own_receives.head = qp->own_receives.tail, qp->freed = qp->posted;
		qp->attr = next;
		verbs->state = next.qp_state;
	}
	unlock(lock_of(verbs->pd));
	unlock(&qp->send_lock);
	retry_if_due(qp); // which ends the waiting requests of one that has stopped
	return valid ? 0 : EINVAL;
}

int ibv_query_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask, struct ibv_qp_init_attr *init)
{
	*attr = ((struct qp *)verbs)->attr;
	*init = (struct ibv_qp_init_attr){.send_cq = verbs->send_cq, .recv_cq = verbs->recv_cq, .srq = verbs->srq, .cap = attr->cap, .qp_type = IBV_QPT_RC};
	return 0;
}
