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

/* Unlike the macros, these also run the routine when a handler leaves by longjmp. glibc exports them without a header. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

/*
 * IN_GO makes a call to Go, during which the thread can be neither cancelled nor interrupted by a handler.
 * A handler that has interrupted a post or poll is refused, as Go would wait forever for that queue.
 */
#define IN_GO(call)                                                        \
	({                                                                 \
		DAT_RETURN result_ = DAPLGO_ERROR(DAT_INVALID_STATE, DAT_NO_SUBTYPE); \
		if (!daplgo_borrowed) {                                    \
			struct daplgo_caller caller_ = daplgo_enter_go();  \
			result_ = call;                                    \
			daplgo_leave_go(caller_);                          \
		}                                                          \
		result_;                                                   \
	})

#pragma GCC visibility push(hidden)
/* signals.c */
struct daplgo_caller daplgo_enter_go(void);
void daplgo_leave_go(struct daplgo_caller caller);
uint64_t daplgo_enter_host(void);
void daplgo_leave_host(uint64_t mask);
extern int daplgo_own_threads;

/* process.c */
void daplgo_restore_process(void);
void daplgo_note_caller(void);
void daplgo_count_agents(int change);
#pragma GCC visibility pop

#endif
