/* Keeping the Go runtime from changing how the program behaves. */

#ifndef DAPLGO_HOST_H
#define DAPLGO_HOST_H

#include <pthread.h>
#include <stdint.h>

/* A thread's own settings, which the library puts back when a call ends. */
struct daplgo_cancellation {
	int state, type;
};

struct daplgo_caller {
	struct daplgo_cancellation cancellation;
	uint64_t signal_mask;
};

/* Disabling is not enough: glibc acts on a signal that is already under way unless the type is deferred. */
static inline struct daplgo_cancellation daplgo_disable_cancellation(void)
{
	struct daplgo_cancellation was;
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &was.type);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &was.state);
	return was;
}

static inline void daplgo_restore_cancellation(struct daplgo_cancellation was)
{
	pthread_setcancelstate(was.state, NULL);
	if (was.type != PTHREAD_CANCEL_DEFERRED)
		pthread_setcanceltype(was.type, NULL);
}

/* IN_GO makes a call to Go, during which the thread can be neither cancelled nor interrupted by a handler. */
#define IN_GO(call)                                                \
	({                                                         \
		struct daplgo_caller caller_ = daplgo_enter_go();  \
		DAT_RETURN result_ = call;                         \
		daplgo_leave_go(caller_);                          \
		result_;                                           \
	})

#pragma GCC visibility push(hidden)
/* signals.c */
struct daplgo_caller daplgo_enter_go(void);
void daplgo_leave_go(struct daplgo_caller caller);
extern int daplgo_own_threads;

/* process.c */
void daplgo_restore_process(void);
void daplgo_note_caller(void);
void daplgo_count_agents(int change);
#pragma GCC visibility pop

#endif
