/* What ordinary programs do to their threads, their signals and their memory. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "contract.h"

struct blocked {
	enum { WAIT, POLL, WAIT_ON_CNO, WAYS } way;
	int type;
	DAT_HANDLE evd, cno;
};

static void *block(void *argument)
{
	struct blocked *b = argument;
	DAT_EVENT event;
	DAT_COUNT more;
	DAT_HANDLE ready;
	pthread_setcanceltype(b->type, NULL);
	if (b->way == WAIT)
		dat_evd_wait(b->evd, DAT_TIMEOUT_INFINITE, 1, &event, &more);
	if (b->way == WAIT_ON_CNO)
		dat_cno_wait(b->cno, DAT_TIMEOUT_INFINITE, &ready);
	while (b->way == POLL && dat_evd_dequeue(b->evd, &event) == DAT_QUEUE_EMPTY)
		pthread_testcancel();
	return NULL;
}

/* The delays reach each stage of a wait: the spin, the time in Go, and the sleep. */
static void cancel_each_way(DAT_HANDLE evd, int type)
{
	static const int delays[] = {0, 10, 100, 1000, 2000, 5000};
	struct blocked b = {.type = type, .evd = evd};
	OK(dat_cno_create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &b.cno));
	for (b.way = 0; b.way < WAYS; b.way++) {
		OK(dat_evd_modify_cno(evd, b.way == WAIT_ON_CNO ? b.cno : DAT_HANDLE_NULL));
		for (size_t i = 0; i < sizeof delays / sizeof *delays; i++) {
			pthread_t thread;
			void *result;
			CHECK(pthread_create(&thread, NULL, block, &b) == 0);
			usleep(delays[i]);
			CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
		}
	}
	OK(dat_evd_modify_cno(evd, DAT_HANDLE_NULL));
	OK(dat_cno_free(b.cno));
}

/* MVAPICH2 ends its connection thread so. Afterwards the EVDs have no waiter, and have lost nothing. */
void cancellation(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	connect_pair(a, b);
	for (int asynchronous = 0; asynchronous < 2; asynchronous++) {
		int type = asynchronous ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED;
		cancel_each_way(b->dto, type);
		cancel_each_way(b->conn, type);
		send_words(a, b, 1);
		expect(b->dto, DAT_DTO_COMPLETION_EVENT);
	}
	OK(dat_ep_disconnect(a->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect(b->conn, DAT_CONNECTION_EVENT_DISCONNECTED);
}

static FILE *nowhere;
static char *main_stack;
static size_t main_stack_size;
static volatile sig_atomic_t handled[NSIG], misplaced;

static void handle(int signal)
{
	char here;
	if ((size_t)(&here - main_stack) >= main_stack_size)
		misplaced = signal;
	fprintf(nowhere, "%d %f\n", signal, 1.0 / signal);
	handled[signal]++;
	if (signal == SIGALRM)
		kill(getpid(), SIGCHLD);
}

/* signal() cannot ask for an alternate stack. With one thread of the program's, every handler must run on its stack. */
void handlers(void)
{
	enum { CONNECTIONS = 100, SIGNALS = 50 };
	struct endpoint *from[CONNECTIONS], *to[CONNECTIONS];
	pthread_attr_t attr;
	pthread_getattr_np(pthread_self(), &attr);
	pthread_attr_getstack(&attr, (void **)&main_stack, &main_stack_size);
	nowhere = fopen("/dev/null", "w");
	setvbuf(nowhere, NULL, _IONBF, 0);
	signal(SIGALRM, handle);
	signal(SIGPROF, handle);
	signal(SIGCHLD, handle);
	struct itimerval often = {{0, 10000}, {0, 10000}}, never = {0};
	setitimer(ITIMER_REAL, &often, NULL);
	setitimer(ITIMER_PROF, &often, NULL);

	for (int i = 0; i < CONNECTIONS; i++)
		connect_pair(from[i] = new_endpoint(), to[i] = new_endpoint());
	for (int i = 0; i < CONNECTIONS || handled[SIGALRM] < SIGNALS || handled[SIGPROF] < SIGNALS || handled[SIGCHLD] < SIGNALS; i++) {
		send_words(from[i % CONNECTIONS], to[i % CONNECTIONS], 1);
		expect(to[i % CONNECTIONS]->dto, DAT_DTO_COMPLETION_EVENT);
		CHECK(!misplaced);
	}

	/* A long wait takes signals, and goes on. */
	DAT_EVENT event;
	DAT_COUNT more;
	for (int i = 0; i < 2; i++) {
		int before = handled[SIGALRM];
		EXPECT_STATUS(DAT_TIMEOUT_EXPIRED, dat_evd_wait(i ? to[0]->dto : to[0]->conn, 500 * 1000, 1, &event, &more));
		CHECK(handled[SIGALRM] > before + 1);
	}
	setitimer(ITIMER_REAL, &never, NULL);
	setitimer(ITIMER_PROF, &never, NULL);
	CHECK(!misplaced);
}

static sigjmp_buf before_wait;

static void jump(int signal) { siglongjmp(before_wait, 1); }

/* An alarm that leaves a wait by longjmp ends that wait. */
void jumps(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	DAT_EVENT event;
	DAT_COUNT more;
	connect_pair(a, b);
	signal(SIGALRM, jump);
	for (volatile int i = 0; i < 2; i++) {
		if (sigsetjmp(before_wait, 1) == 0) {
			ualarm(500 * 1000, 0);
			CHECK(dat_evd_wait(i ? b->dto : b->conn, TIMEOUT, 1, &event, &more) == -1);
		}
	}
	send_words(a, b, 1);
	expect(b->dto, DAT_DTO_COMPLETION_EVENT);
	OK(dat_ep_disconnect(a->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect(b->conn, DAT_CONNECTION_EVENT_DISCONNECTED);
}

static DAT_HANDLE polled;

static void query(int signal)
{
	DAT_EVD_PARAM param;
	DAT_RETURN type = DAT_GET_TYPE(dat_evd_query(polled, DAT_EVD_FIELD_ALL, &param));
	misplaced |= type != DAT_SUCCESS && type != DAT_INVALID_STATE;
	handled[signal]++;
}

/* Programs clean up in the handler of SIGINT, which may have interrupted a poll of the same queue. */
void calls_in_handlers(void)
{
	DAT_EVENT event;
	polled = new_evd(DAT_EVD_DTO_FLAG);
	signal(SIGALRM, query);
	ualarm(10000, 10000);
	while (handled[SIGALRM] < 30)
		dat_evd_dequeue(polled, &event);
	ualarm(0, 0);
	CHECK(!misplaced);
}

/* The variable is added after the library was loaded. */
void own_variables(void)
{
	DAT_HANDLE async = DAT_HANDLE_NULL, other;
	setenv("DAPL_IB_SL", "16", 1);
	CHECK(dat_ia_open(ia_name, 8, &async, &other) != DAT_SUCCESS);
}

/* The signals are blocked after the library has started its threads. If one of those took them, the process would end. */
void waited_signals(void)
{
	static const int signals[] = {SIGUSR1, SIGTERM, SIGINT, SIGHUP, SIGPROF, SIGCHLD, SIGPIPE};
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
		sigset_t set;
		sigemptyset(&set);
		sigaddset(&set, signals[i]);
		pthread_sigmask(SIG_BLOCK, &set, NULL);
		kill(getpid(), signals[i]);
		if (i == 0)
			connect_pair(a, b);
		send_words(a, b, 1);
		CHECK(sigtimedwait(&set, NULL, &(struct timespec){10}) == signals[i]);
	}
}

void descriptor_limit(void)
{
	struct rlimit now;
	connect_pair(new_endpoint(), new_endpoint());
	CHECK(getrlimit(RLIMIT_NOFILE, &now) == 0 && now.rlim_cur == first_limit.rlim_cur && now.rlim_cur < now.rlim_max);
}

static void *outlive_main(void *unused)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	usleep(600 * 1000);
	connect_pair(a, b);
	send_words(a, b, 1);
	puts("main_exits passed");
	return NULL;
}

/* The process ends with its last thread, and no sooner, although the IA is open. */
void main_exits(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, outlive_main, NULL) == 0);
	pthread_exit(NULL);
}

/* Soft copies small messages, and gives the kernel the addresses of large ones. */
enum { SMALL = 8, LARGE = 256 << 10 };

static DAT_RETURN register_range(void *page, size_t size, DAT_MEM_PRIV_FLAGS rights, DAT_LMR_TRIPLET *as_local, DAT_RMR_TRIPLET *as_remote)
{
	DAT_HANDLE lmr;
	*as_local = (DAT_LMR_TRIPLET){(uintptr_t)page, size};
	*as_remote = (DAT_RMR_TRIPLET){(uintptr_t)page, size};
	return dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){.for_va = page}, size, pz, rights, DAT_VA_TYPE_VA,
			      &lmr, &as_local->lmr_context, &as_remote->rmr_context, NULL, NULL);
}

static char *new_range(int protection) { return mmap(NULL, LARGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

void read_only(void)
{
	DAT_LMR_TRIPLET as_local;
	DAT_RMR_TRIPLET as_remote;
	void *page = new_range(PROT_READ);
	CHECK(register_range(page, SMALL, DAT_MEM_PRIV_ALL_FLAG, &as_local, &as_remote) != DAT_SUCCESS);
	CHECK(register_range(page, SMALL, DAT_MEM_PRIV_LOCAL_WRITE_FLAG, &as_local, &as_remote) != DAT_SUCCESS);
	OK(register_range(page, SMALL, DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_REMOTE_READ_FLAG, &as_local, &as_remote));
}

/* Each use of memory that has gone breaks its own connection, and no other. */
void unmapped(void)
{
	enum { PEER_WRITES, PEER_READS, RECEIVES, SENDS, READS, USES };
	struct endpoint *bystander = new_endpoint(), *its_peer = new_endpoint();
	connect_pair(bystander, its_peer);
	for (int i = 0; i < 2 * USES; i++) {
		struct endpoint *owner = new_endpoint(), *peer = new_endpoint();
		int use = i % USES, size = i < USES ? SMALL : LARGE;
		DAT_LMR_TRIPLET as_local, peers_local;
		DAT_RMR_TRIPLET as_remote, peers_remote;
		char *range = new_range(PROT_READ | PROT_WRITE);
		connect_pair(peer, owner);
		send_words(peer, owner, 1);
		OK(register_range(range, size, DAT_MEM_PRIV_ALL_FLAG, &as_local, &as_remote));
		OK(register_range(new_range(PROT_READ | PROT_WRITE), size, DAT_MEM_PRIV_ALL_FLAG, &peers_local, &peers_remote));
		OK(dat_ep_post_recv(peer->ep, 1, &peers_local, COOKIE(0), 0));
		/* After munmap, the address might be used again. */
		CHECK(mprotect(size == LARGE ? range + LARGE / 2 : range, LARGE / 2, PROT_NONE) == 0);

		if (use == PEER_WRITES)
			OK(dat_ep_post_rdma_write(peer->ep, 1, &peers_local, COOKIE(0), &as_remote, 0));
		if (use == PEER_READS)
			OK(dat_ep_post_rdma_read(peer->ep, 1, &peers_local, COOKIE(0), &as_remote, 0));
		if (use == RECEIVES) {
			OK(dat_ep_post_recv(owner->ep, 1, &as_local, COOKIE(0), 0));
			OK(dat_ep_post_send(peer->ep, 1, &peers_local, COOKIE(0), 0));
		}
		if (use == SENDS)
			OK(dat_ep_post_send(owner->ep, 1, &as_local, COOKIE(0), 0));
		if (use == READS)
			OK(dat_ep_post_rdma_read(owner->ep, 1, &as_local, COOKIE(0), &peers_remote, 0));
		expect(owner->conn, DAT_CONNECTION_EVENT_BROKEN);
		send_words(bystander, its_peer, 1);
	}
}

/* NetPIPE asks for this depth. */
void deep_queues(void)
{
	enum { DEEP = 50000 };
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	DAT_EP_ATTR attr = {.max_recv_dtos = DEEP, .max_request_dtos = DEEP, .max_recv_iov = 4, .max_request_iov = 4};
	OK(dat_evd_create(ia, 2 * DEEP, DAT_HANDLE_NULL, DAT_EVD_DTO_FLAG, &b->dto));
	OK(dat_ep_create(ia, pz, b->dto, b->dto, b->conn, &attr, &b->ep));
	for (int i = 0; i < DEEP; i++)
		OK(dat_ep_post_recv(b->ep, 1, local(b, 0), COOKIE(i), 0));
	connect_pair(a, b);
	OK(dat_ep_post_send(a->ep, 1, local(a, 0), COOKIE(0), 0));
	expect(b->dto, DAT_DTO_COMPLETION_EVENT);
}

/* This needs the library in the folder panicking. A wait ends, and a new IA works. */
void own_panic(void)
{
	void (*start_panic)(void) = dlsym(dlopen("libdaplgo.so.2", RTLD_NOW | RTLD_NOLOAD), "start_panic");
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	connect_pair(a, b);
	pthread_t waiter = start_waiter(new_evd(DAT_EVD_SOFTWARE_FLAG));
	CHECK(start_panic != NULL);
	start_panic();
	EXPECT_STATUS(DAT_ABORT, result_of(waiter));

	open_ia();
	connect_pair(a = new_endpoint(), b = new_endpoint());
	send_words(a, b, 1);
}
