// What a process has once: the fabric's memory, and a thread for what an adapter does by itself.

#include "model.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

// How often the thread looks for changes to a port, in nanoseconds.
enum { PORT_INTERVAL = 20 * 1000 * 1000 };

struct process *self;
pthread_mutex_t process_mutex = PTHREAD_MUTEX_INITIALIZER;
struct contexts contexts;
struct cqs cqs;
struct qps qps;

static void map_fabric(void)
{
	const char *path = getenv("IBMODEL_FABRIC");
	int fd = open(path ? path : "", O_RDWR | O_CLOEXEC);
	if (mmap(fabric, FABRIC_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE, fd, 0) != fabric) {
		perror("ibmodel: map $IBMODEL_FABRIC");
		return;
	}
	close(fd);
	madvise(fabric, FABRIC_SIZE, MADV_DONTDUMP);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); // peers copy with process_vm_writev
	self = allocate(sizeof *self);
	self->pid = getpid();
}

bool join_fabric(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, map_fabric);
	return self != NULL;
}

void *allocate(size_t size)
{
	enum { CACHE_LINE = 64 };
	uint64_t end = roundup(sizeof *fabric, CACHE_LINE) + __atomic_add_fetch(&fabric->allocated, roundup(size, CACHE_LINE), __ATOMIC_RELAXED);
	if (end > FABRIC_SIZE) {
		fputs("ibmodel: the fabric's memory is used up\n", stderr);
		abort();
	}
	return (char *)fabric + end - roundup(size, CACHE_LINE);
}

void *refuse(int error)
{
	errno = error;
	return NULL;
}

// lock_memory counts pinned bytes, or with a negative number gives them back.
bool lock_memory(struct ibv_context *context, ssize_t bytes)
{
	static size_t locked;
	struct rlimit limit;
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (__atomic_add_fetch(&locked, bytes, __ATOMIC_RELAXED) <= limit.rlim_cur || bytes <= 0 || !port_of(context)->limits_locked_memory)
		return true;
	__atomic_sub_fetch(&locked, bytes, __ATOMIC_RELAXED);
	return false;
}

uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec - fabric->epoch;
}

// wait_for takes a lock that is held, also from a process that has died.
void wait_for(int *lock)
{
	for (int holder = 0; !__atomic_compare_exchange_n(lock, &holder, self->pid, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);) {
		if (kill(holder, 0) == 0) {
			holder = 0;
			sched_yield();
		}
	}
}

void ring_doorbell(struct process *process)
{
	__atomic_add_fetch(&process->doorbell, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &process->doorbell, FUTEX_WAKE, 1);
}

static void report(struct ibv_context *context, struct ibv_async_event event)
{
	if (write(((struct context *)context)->events, &event, sizeof event) < 0)
		return; // nobody reads them
}

static void report_port(struct context *context)
{
	struct port port = *context->port, *was = &context->reported;
	bool happened[] = {
		[IBV_EVENT_LID_CHANGE] = port.lid != was->lid,
		[IBV_EVENT_PKEY_CHANGE] = memcmp(port.pkeys, was->pkeys, sizeof port.pkeys) != 0,
		[IBV_EVENT_GID_CHANGE] = port.subnet != was->subnet || port.guid != was->guid,
	};
	for (size_t type = 0; type < sizeof happened; type++)
		if (happened[type])
			report(&context->verbs, (struct ibv_async_event){.element.port_num = 1, .event_type = type});
	*was = port;
}

// work does what is due, and returns when more will be.
static uint64_t work(void)
{
	uint64_t next = now() + PORT_INTERVAL;
	struct context *context;
	struct qp *qp;
	struct cq *cq;

	LIST_FOREACH(context, &contexts, link)
		report_port(context);
	LIST_FOREACH(qp, &qps, link) {
		uint64_t due = retry_if_due(qp);
		next = MIN(next, due);
		for (uint32_t events = __atomic_exchange_n(&qp->events, 0, __ATOMIC_ACQUIRE); events; events &= events - 1)
			report(qp->verbs.context, (struct ibv_async_event){.element.qp = &qp->verbs, .event_type = __builtin_ctz(events)});
	}
	LIST_FOREACH(cq, &cqs, link) {
		uint64_t due = notify_if_due(cq);
		next = MIN(next, due);
		if (LOAD(cq->overrun) && !cq->overrun_reported) {
			cq->overrun_reported = true;
			report(cq->verbs.context, (struct ibv_async_event){.element.cq = &cq->verbs, .event_type = IBV_EVENT_CQ_ERR});
		}
	}
	return next;
}

static bool thread_runs;

static void *run_adapter(void *unused)
{
	prctl(PR_SET_TIMERSLACK, 1);
	pthread_mutex_lock(&process_mutex);
	while (!LIST_EMPTY(&contexts)) {
		uint32_t doorbell = LOAD(self->doorbell);
		uint64_t until = work() + fabric->epoch;
		struct timespec deadline = {until / 1000000000, until % 1000000000};
		pthread_mutex_unlock(&process_mutex);
		syscall(SYS_futex, &self->doorbell, FUTEX_WAIT_BITSET, doorbell, &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
		pthread_mutex_lock(&process_mutex);
	}
	thread_runs = false;
	pthread_mutex_unlock(&process_mutex);
	return unused;
}

void add_context(struct context *context)
{
	pthread_mutex_lock(&process_mutex);
	LIST_INSERT_HEAD(&contexts, context, link);
	if (!thread_runs) {
		sigset_t all, mask; // an adapter takes none of the program's signals
		pthread_t thread;
		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &mask);
		thread_runs = pthread_create(&thread, NULL, run_adapter, NULL) == 0 && pthread_detach(thread) == 0;
		pthread_sigmask(SIG_SETMASK, &mask, NULL);
	}
	pthread_mutex_unlock(&process_mutex);
}

void remove_context(struct context *context)
{
	pthread_mutex_lock(&process_mutex);
	LIST_REMOVE(context, link);
	pthread_mutex_unlock(&process_mutex);
}
