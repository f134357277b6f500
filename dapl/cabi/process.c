/* Undoing what the Go runtime does to the whole process: its handlers, its limit on descriptors, and threads that never end. */

#define _GNU_SOURCE
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host.h"

/* How often to look for the end of the program's last thread, when that may have come. */
enum { EXIT_CHECK_MICROSECONDS = 250 * 1000 };

static struct rlimit descriptor_limit;
static struct sigaction actions[NSIG];

static pthread_key_t main_thread_key;
static sem_t main_thread_ended;
static bool main_thread_watched;
static int agents;

static void end_main_thread(void *unused) { sem_post(&main_thread_ended); }

/* The priority puts this before the constructor that starts the runtime. */
__attribute__((constructor(101))) static void record_process(void)
{
	getrlimit(RLIMIT_NOFILE, &descriptor_limit);
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, NULL, &actions[signal]);
	sem_init(&main_thread_ended, 0, 0);
	pthread_key_create(&main_thread_key, end_main_thread);
}

/* The runtime keeps faults, which it passes on unless they are its own, and SIGURG if the program has no use for it. */
static void restore_handler(int signal)
{
	struct sigaction now, *was = &actions[signal];
	if (signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || sigaction(signal, NULL, &now) != 0)
		return;
	bool moved_to_alternate_stack = now.sa_handler == was->sa_handler && now.sa_flags != was->sa_flags;
	bool handled = was->sa_handler != SIG_DFL && was->sa_handler != SIG_IGN;
	if (moved_to_alternate_stack || signal == SIGPIPE || (signal == SIGURG && handled))
		sigaction(signal, was, NULL);
}

/* only_own_threads reports whether the main thread has ended, and every other is the library's. */
static bool only_own_threads(void)
{
	char text[1024] = "", state;
	int threads, own = __atomic_load_n(&daplgo_own_threads, __ATOMIC_SEQ_CST);
	FILE *stat = fopen("/proc/self/stat", "re");
	if (!stat)
		return false;
	const char *after_name = fread(text, 1, sizeof text - 1, stat) ? strrchr(text, ')') : NULL;
	fclose(stat);
	return after_name && sscanf(after_name, ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d", &state, &threads) == 2 &&
	       state == 'Z' && threads == own + 1 && own == __atomic_load_n(&daplgo_own_threads, __ATOMIC_SEQ_CST);
}

/* exit_after_last_thread does what glibc would, if it did not count the library's threads. */
static void *exit_after_last_thread(void *unused)
{
	while (__atomic_load_n(&agents, __ATOMIC_SEQ_CST) > 0 || !only_own_threads()) {
		if (__atomic_exchange_n(&main_thread_watched, false, __ATOMIC_SEQ_CST))
			sem_wait(&main_thread_ended);
		usleep(EXIT_CHECK_MICROSECONDS);
	}
	daplgo_enter_host();
	exit(0);
}

/* daplgo_restore_process is called once the runtime has started, and before the first open returns. */
void daplgo_restore_process(void)
{
	pthread_t thread;
	setrlimit(RLIMIT_NOFILE, &descriptor_limit);
	for (int signal = 1; signal < NSIG; signal++)
		restore_handler(signal);
	if (pthread_create(&thread, NULL, exit_after_last_thread, NULL) == 0)
		pthread_detach(thread);
}

/* daplgo_note_caller is called by each thread once. A main thread that says when it ends need not be polled for. */
void daplgo_note_caller(void)
{
	if (gettid() == getpid() && pthread_setspecific(main_thread_key, &main_thread_key) == 0)
		__atomic_store_n(&main_thread_watched, true, __ATOMIC_SEQ_CST);
}

/* A CNO's agent is code of the program that has yet to run. */
void daplgo_count_agents(int change) { __atomic_add_fetch(&agents, change, __ATOMIC_SEQ_CST); }
