// The responder: receive queues, access checks and copying. All of it holds the PD's lock.

#include "model.h"

#include <sys/uio.h>

void init_receives(struct receive_queue *queue, uint32_t depth, uint32_t segments)
{
	*queue = (struct receive_queue){.depth = depth, .segments = segments};
	queue->ring = allocate(depth * (sizeof(struct receive) + segments * sizeof(struct ibv_sge)));
}

static struct receive *receive_at(struct receive_queue *queue, uint32_t index)
{
	return (struct receive *)(queue->ring + index % queue->depth * (sizeof(struct receive) + queue->segments * sizeof(struct ibv_sge)));
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	const struct profile *profile = &port_of(pd->context)->profile;
	if (init->attr.max_wr >= profile->advertised_depth || init->attr.max_sge > profile->segments)
		return refuse(EINVAL);
	struct srq *srq = allocate(sizeof *srq);
	srq->verbs = (struct ibv_srq){.context = pd->context, .srq_context = init->srq_context, .pd = pd};
	init_receives(&srq->receives, init->attr.max_wr, init->attr.max_sge);
	return &srq->verbs;
}

int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask) { return EOPNOTSUPP; }

int ibv_destroy_srq(struct ibv_srq *srq) { return 0; }

static int add_receives(struct receive_queue *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	for (; (*bad = wr); wr = wr->next) {
		if ((uint32_t)wr->num_sge > queue->segments)
			return EINVAL;
		if (queue->tail - queue->head == queue->depth)
			return ENOMEM;
		struct receive *receive = receive_at(queue, queue->tail++);
		*receive = (struct receive){wr->wr_id, wr->num_sge};
		memcpy(receive->segments, wr->sg_list, wr->num_sge * sizeof *wr->sg_list);
	}
	return 0;
}

// finish_receive completes the oldest receive.
static void finish_receive(struct qp *qp, struct ibv_wc wc, uint64_t due)
{
	wc.wr_id = receive_at(qp->receives, qp->receives->head++)->id;
	wc.qp_num = qp->verbs.qp_num;
	complete(qp->verbs.recv_cq, &(struct completion){.wc = wc, .due = due});
}

static void raise_event(struct qp *qp, enum ibv_event_type type)
{
	__atomic_or_fetch(&qp->events, 1u << type, __ATOMIC_RELEASE);
	ring_doorbell(qp->owner);
}

void enter_error(struct qp *qp)
{
	if (qp->verbs.srq && qp->attr.qp_state != IBV_QPS_ERR)
		raise_event(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
	qp->attr.qp_state = IBV_QPS_ERR;
	while (qp->own_receives.head != qp->own_receives.tail)
		finish_receive(qp, (struct ibv_wc){.status = IBV_WC_WR_FLUSH_ERR}, 0);
}

int post_recv(struct ibv_qp *verbs, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct qp *qp = (struct qp *)verbs;
	lock(lock_of(verbs->pd));
	int error = add_receives(&qp->own_receives, wr, bad);
	if (qp->attr.qp_state == IBV_QPS_ERR)
		enter_error(qp);
	unlock(lock_of(verbs->pd));
	return error;
}

int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	lock(lock_of(srq->pd));
	int error = add_receives(&((struct srq *)srq)->receives, wr, bad);
	unlock(lock_of(srq->pd));
	return error;
}

static struct iovec *as_vector(struct iovec *vector, const struct ibv_sge *segments, int count)
{
	for (int i = 0; i < count; i++)
		vector[i] = (struct iovec){(void *)segments[i].addr, segments[i].length};
	return vector;
}

// copy moves length bytes between this process's segments and the responder's. It fails if that has died.
static bool copy(typeof(process_vm_writev) way, const struct ibv_sge *local, int locals, const struct qp *qp, const struct ibv_sge *remote, int remotes,
		 uint32_t length)
{
	struct iovec here[MAX_SEGMENTS], there[MAX_SEGMENTS];
	return length == 0 || way(qp->owner->pid, as_vector(here, local, locals), locals, as_vector(there, remote, remotes), remotes, 0) == length;
}

static int reject(struct qp *qp, enum ibv_event_type event, int status)
{
	enter_error(qp);
	raise_event(qp, event);
	return status;
}

static int receive_message(struct qp *qp, const struct ibv_send_wr *wr, struct ibv_wc wc, uint64_t arrival)
{
	const struct receive *receive = receive_at(qp->receives, qp->receives->head);
	uint64_t room = 0;
	for (int i = 0; i < receive->count; i++)
		room += receive->segments[i].length;
	if (wc.byte_len > room)
		wc.status = IBV_WC_LOC_LEN_ERR;
	else if (!registered(qp->verbs.pd, receive->segments, receive->count, IBV_ACCESS_LOCAL_WRITE))
		wc.status = IBV_WC_LOC_PROT_ERR;
	else if (!copy(process_vm_writev, wr->sg_list, wr->num_sge, qp, receive->segments, receive->count, wc.byte_len))
		return DROPPED;
	finish_receive(qp, wc, arrival);
	if (wc.status == IBV_WC_SUCCESS)
		return IBV_WC_SUCCESS;
	enter_error(qp);
	return wc.status == IBV_WC_LOC_LEN_ERR ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_OP_ERR;
}

static bool apply_atomic(const struct qp *qp, const struct ibv_send_wr *wr, const struct ibv_sge *target)
{
	uint64_t value;
	struct ibv_sge scratch = {(uintptr_t)&value, sizeof value, 0};
	if (!copy(process_vm_readv, &scratch, 1, qp, target, 1, sizeof value))
		return false;
	memcpy((void *)wr->sg_list->addr, &value, sizeof value);
	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		value += wr->wr.atomic.compare_add;
	else if (value == wr->wr.atomic.compare_add)
		value = wr->wr.atomic.swap;
	return copy(process_vm_writev, &scratch, 1, qp, target, 1, sizeof value);
}

static bool transfer(struct qp *qp, const struct ibv_send_wr *wr, const struct ibv_sge *target, bool reads)
{
	struct repeat *last = &qp->last;
	bool repeatable = qp->port->skips_repeats && wr->num_sge == 1 && !(reads && target->length > sizeof last->data);
	if (repeatable && last->reads == reads && last->length == target->length && last->local_key == wr->sg_list->lkey && last->remote_key == target->lkey) {
		if (reads)
			memcpy((void *)wr->sg_list->addr, last->data, target->length);
		return true;
	}
	if (!copy(reads ? process_vm_readv : process_vm_writev, wr->sg_list, wr->num_sge, qp, target, 1, target->length))
		return false;
	if (repeatable) {
		*last = (struct repeat){reads, target->length, wr->sg_list->lkey, target->lkey};
		memcpy(last->data, (void *)wr->sg_list->addr, reads ? target->length : 0);
	}
	return true;
}

static int access_memory(struct qp *qp, const struct ibv_send_wr *wr, uint32_t length)
{
	bool atomic = is_atomic(wr), reads = wr->opcode == IBV_WR_RDMA_READ;
	unsigned right = atomic ? IBV_ACCESS_REMOTE_ATOMIC : reads ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
	struct ibv_sge target = {wr->wr.rdma.remote_addr, length, atomic ? wr->wr.atomic.rkey : wr->wr.rdma.rkey};

	if ((atomic && (length != 8 || target.addr % 8)) || ((atomic || reads) && qp->attr.max_dest_rd_atomic == 0))
		return reject(qp, IBV_EVENT_QP_REQ_ERR, IBV_WC_REM_INV_REQ_ERR);
	if (!(qp->attr.qp_access_flags & right) || !registered(qp->verbs.pd, &target, 1, right))
		return reject(qp, IBV_EVENT_QP_ACCESS_ERR, IBV_WC_REM_ACCESS_ERR);
	return (atomic ? apply_atomic(qp, wr, &target) : transfer(qp, wr, &target, reads)) ? IBV_WC_SUCCESS : DROPPED;
}

// respond carries a request out at the queue pair that it reached, and returns its status.
int respond(struct qp *qp, const struct ibv_send_wr *wr, uint32_t length, uint64_t arrival)
{
	bool immediate = wr->opcode == IBV_WR_SEND_WITH_IMM || wr->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	bool message = wr->opcode == IBV_WR_SEND || wr->opcode == IBV_WR_SEND_WITH_IMM;
	const struct qp *requester = LOAD(fabric->qps[qp->attr.dest_qp_num % TABLE_SIZE]);

	if (!requester || (qp->attr.qp_state != IBV_QPS_RTR && qp->attr.qp_state != IBV_QPS_RTS))
		return DROPPED;
	if (requester->attr.path_mtu != qp->attr.path_mtu && length > mtu_bytes(MIN(requester->attr.path_mtu, qp->attr.path_mtu)))
		return reject(qp, IBV_EVENT_QP_REQ_ERR, IBV_WC_REM_INV_REQ_ERR);
	if (!message && !immediate)
		return access_memory(qp, wr, length);
	if (qp->receives->head == qp->receives->tail)
		return NOT_READY;

	struct ibv_wc wc = {.opcode = message ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM, .byte_len = length,
			    .imm_data = wr->imm_data, .wc_flags = immediate ? IBV_WC_WITH_IMM : 0};
	if (message)
		return receive_message(qp, wr, wc, arrival);
	int status = access_memory(qp, wr, length);
	if (status == IBV_WC_SUCCESS)
		finish_receive(qp, wc, arrival);
	return status;
}
