/*
 * No handler of the program may run on a goroutine's stack, which is a few kilobytes. So signals are
 * blocked wherever Go runs: always on the runtime's threads, and on the program's during a call.
 *
 * The runtime unblocks some, SIGPROF and SIGCHLD among them, when it first takes a thread. To undo
 * that before any goroutine runs, the thread sends itself one of those beforehand. It is delivered
 * as the runtime unblocks it, and its handler sets the mask again.
 */

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host.h"

/* Linux never sends this one. */
#define MASK_SIGNAL SIGSTKFLT
/* glibc's setuid waits until every thread has handled this one, on its alternate stack. */
#define SETXID_SIGNAL (__SIGRTMIN + 1)

#define BIT(signal) (1ULL << ((signal)-1))

/* A fault that is blocked ends the process. */
static const uint64_t go_mask =
	~(BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) | BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SETXID_SIGNAL));

static __thread enum { NEW, JOINING, JOINED } thread_state;

int daplgo_own_threads;

/* That of the thread which loaded the library, as a stock provider's threads would have. */
static uint64_t host_mask;

/* set_mask returns the old mask. pthread_sigmask would not block the signal that cancels a thread. */
static uint64_t set_mask(uint64_t mask)
{
	uint64_t old;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
	return old;
}

__attribute__((constructor(101))) static void record_mask(void) { syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &host_mask, sizeof host_mask); }

/* daplgo_enter_host comes before code of the program on one of the library's threads. Its children inherit the mask. */
uint64_t daplgo_enter_host(void) { return set_mask(host_mask); }

void daplgo_leave_host(uint64_t mask) { set_mask(mask); }

static void restore_go_mask(int signal, siginfo_t *info, void *context)
{
	if (info->si_code == SI_TKILL && info->si_pid == getpid())
		memcpy(&((ucontext_t *)context)->uc_sigmask, &go_mask, sizeof go_mask);
}

static void prepare_to_join(void)
{
	/* Each time, since programs reset every handler. */
	struct sigaction action = {.sa_sigaction = restore_go_mask, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
	sigfillset(&action.sa_mask);
	sigaction(MASK_SIGNAL, &action, NULL);
	tgkill(getpid(), gettid(), MASK_SIGNAL);
}

struct daplgo_caller daplgo_enter_go(void)
{
	struct daplgo_caller caller = {.cancellation = daplgo_disable_cancellation()};
	caller.signal_mask = set_mask(go_mask);
	if (thread_state == NEW) {
		thread_state = JOINING;
		daplgo_note_caller();
		prepare_to_join();
	}
	return caller;
}

void daplgo_leave_go(struct daplgo_caller caller)
{
	if (thread_state == JOINING) { /* if the runtime had the thread already, the signal is still pending */
		uint64_t pending = BIT(MASK_SIGNAL);
		syscall(SYS_rt_sigtimedwait, &pending, NULL, &(struct timespec){0}, sizeof pending);
		thread_state = JOINED;
	}
	set_mask(caller.signal_mask);
	daplgo_restore_cancellation(caller.cancellation);
}

struct start {
	void *(*function)(void *), *argument;
};

static void *run_own_thread(void *allocated)
{
	struct start start = *(struct start *)allocated;
	free(allocated);
	set_mask(go_mask);
	thread_state = JOINED;
	prepare_to_join();

	__atomic_add_fetch(&daplgo_own_threads, 1, __ATOMIC_SEQ_CST);
	void *result = start.function(start.argument);
	__atomic_sub_fetch(&daplgo_own_threads, 1, __ATOMIC_SEQ_CST);
	return result;
}

int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *), void *argument);

/* The linker sends this library's calls of pthread_create here, and so the runtime's. */
__attribute__((visibility("hidden"))) int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *), void *argument)
{
	struct start *start = malloc(sizeof *start);
	if (!start)
		return EAGAIN;
	*start = (struct start){function, argument};
	uint64_t mask = set_mask(go_mask);
	int error = __real_pthread_create(thread, attr, run_own_thread, start);
	set_mask(mask);
	if (error)
		free(start);
	return error;
}
