// The objects of the model. All lie in the fabric's memory, which is never used twice, so a pointer
// to a destroyed object stays safe to follow. Only its own process uses an object's `verbs` part.
//
// The process that posts a request carries it out at once, the responder's part too. Locks are taken
// in this order: process_mutex, a QP's send_lock, a PD's lock, then a CQ's or the fabric's.

#ifndef IBMODEL_MODEL_H
#define IBMODEL_MODEL_H

#define _GNU_SOURCE
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "fabric.h"

#define fabric ((struct fabric *)FABRIC_ADDRESS)
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

enum { MAX_SEGMENTS = 32, MAX_MESSAGE = 1 << 30, MAX_CQ_DEPTH = (1 << 22) - 1 };

struct process {
	pid_t pid;
	uint32_t doorbell; // a futex, on which its adapter thread sleeps
};

struct context {
	struct ibv_context verbs;
	struct port *port, reported; // as the last events left it
	int events;                  // the other end of async_fd
	LIST_ENTRY(context) link;
};

struct pd {
	struct ibv_pd verbs;
	int lock; // guards what a peer touches: regions, receive queues and the QPs' states
};

struct mr {
	struct ibv_mr verbs;
	unsigned access;
};

struct completion {
	struct ibv_wc wc;
	uint64_t due;
	struct qp *sender; // whose send queue is free up to sequence, once this is polled
	uint32_t sequence;
};

struct cq {
	struct ibv_cq verbs;
	struct process *owner;
	int lock;
	bool armed, overrun, overrun_reported;
	uint32_t head, tail, mask;
	struct completion *ring;
	LIST_ENTRY(cq) link;
};

struct receive {
	uint64_t id;
	int count;
	struct ibv_sge segments[];
};

struct receive_queue {
	uint32_t head, tail, depth, segments;
	char *ring;
};

struct srq {
	struct ibv_srq verbs;
	struct receive_queue receives;
};

// A repeat is an RDMA transfer of one segment. The next like it need not be copied.
struct repeat {
	bool reads;
	uint32_t length, local_key, remote_key;
	char data[64]; // of a read
};

struct qp {
	struct ibv_qp verbs;
	struct process *owner;
	struct port *port;
	struct ibv_qp_attr attr;
	bool signal_all;
	struct receive_queue own_receives, *receives;
	uint32_t events; // a bit for each ibv_event_type that is yet to be reported
	size_t locked;
	struct repeat last; // that its peer made
	LIST_ENTRY(qp) link;

	int send_lock;
	uint32_t posted, freed;
	STAILQ_HEAD(, request) waiting; // behind one that was dropped or found no receive
	uint64_t retry_at;
	int retries, rnr_retries; // so far, of the first that waits
};

#pragma GCC visibility push(hidden)

// process.c
extern struct process *self;
extern pthread_mutex_t process_mutex;
extern LIST_HEAD(contexts, context) contexts;
extern LIST_HEAD(cqs, cq) cqs;
extern LIST_HEAD(qps, qp) qps;
bool join_fabric(void);
void *allocate(size_t size);
void *refuse(int error);
bool lock_memory(struct ibv_context *context, ssize_t bytes);
uint64_t now(void);
void wait_for(int *lock);
void ring_doorbell(struct process *process);
void add_context(struct context *context);
void remove_context(struct context *context);

// memory.c
bool registered(struct ibv_pd *pd, const struct ibv_sge *segments, int count, unsigned access);

// cq.c
int poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *out);
int arm_cq(struct ibv_cq *cq, int solicited_only);
void complete(struct ibv_cq *cq, const struct completion *completion);
uint64_t notify_if_due(struct cq *cq);

// receive.c
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
void init_receives(struct receive_queue *queue, uint32_t depth, uint32_t segments);
void enter_error(struct qp *qp);
int respond(struct qp *qp, const struct ibv_send_wr *wr, uint32_t length, uint64_t arrival);

// send.c
int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
uint64_t retry_if_due(struct qp *qp);

// link.c
struct qp *route(const struct qp *from, uint32_t length);
uint64_t occupy(struct qp *from, struct qp *to, uint32_t length);

#pragma GCC visibility pop

// What becomes of a request, besides the values of ibv_wc_status.
enum { DROPPED = -1, NOT_READY = -2 };

#define NEVER UINT64_MAX

static inline void lock(int *word)
{
	int unlocked = 0;
	if (!__atomic_compare_exchange_n(word, &unlocked, self->pid, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		wait_for(word);
}

static inline void unlock(int *word) { STORE(*word, 0); }

static inline int *lock_of(struct ibv_pd *pd) { return &((struct pd *)pd)->lock; }

static inline struct port *port_of(struct ibv_context *context) { return ((struct context *)context)->port; }

static inline uint32_t mtu_bytes(enum ibv_mtu mtu) { return 128 << mtu; }

static inline bool is_atomic(const struct ibv_send_wr *wr)
{
	return wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

#endif
