/* Waiting and polling, which must not show that events are fetched in batches. */

#include <sched.h>
#include <semaphore.h>
#include <time.h>

#include "contract.h"

static uint64_t cookie_of(DAT_EVENT event) { return event.event_data.dto_completion_event_data.user_cookie.as_64; }

void thresholds(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	DAT_EVENT event;
	DAT_COUNT more;
	connect_pair(a, b);
	CHECK(dat_evd_dequeue(b->dto, &event) == DAT_QUEUE_EMPTY);
	EXPECT_STATUS(DAT_TIMEOUT_EXPIRED, dat_evd_wait(b->dto, 0, 1, &event, &more));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_evd_wait(b->dto, 0, 0, &event, &more));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_evd_wait(b->dto, 0, 2 * DEPTH + 1, &event, &more));

	send_words(a, b, DEPTH);
	for (int i = 0; i < DEPTH; i++) {
		OK(dat_evd_wait(b->dto, TIMEOUT, DEPTH - i, &event, &more));
		CHECK(cookie_of(event) == i && more == DEPTH - i - 1);
		EXPECT_STATUS(DAT_TIMEOUT_EXPIRED, dat_evd_wait(b->dto, 100, DEPTH - i, &event, &more));
		CHECK(more == DEPTH - i - 1);
	}

	send_words(a, b, 3);
	OK(dat_evd_wait(b->dto, TIMEOUT, 3, &event, &more));
	EXPECT_STATUS(DAT_INVALID_STATE, dat_evd_resize(b->dto, 1));
	OK(dat_evd_set_unwaitable(b->dto));
	EXPECT_STATUS(DAT_INVALID_STATE, dat_evd_wait(b->dto, TIMEOUT, 1, &event, &more));
	OK(dat_evd_dequeue(b->dto, &event));
	OK(dat_evd_clear_unwaitable(b->dto));
	CHECK(cookie_of(event) == 1 && cookie_of(expect(b->dto, DAT_DTO_COMPLETION_EVENT)) == 2);
}

static void *wait_forever(void *evd)
{
	DAT_EVENT event;
	DAT_COUNT more;
	return (void *)(uintptr_t)dat_evd_wait(evd, DAT_TIMEOUT_INFINITE, 1, &event, &more);
}

/* start_waiter returns once another thread waits on evd, which is when polling it is refused. */
pthread_t start_waiter(DAT_HANDLE evd)
{
	pthread_t thread;
	DAT_EVENT event;
	CHECK(pthread_create(&thread, NULL, wait_forever, evd) == 0);
	while (DAT_GET_TYPE(dat_evd_dequeue(evd, &event)) != DAT_INVALID_STATE)
		usleep(1000);
	return thread;
}

DAT_RETURN result_of(pthread_t thread)
{
	void *result;
	CHECK(pthread_join(thread, &result) == 0);
	return (uintptr_t)result;
}

void waiters(void)
{
	DAT_HANDLE evd = new_evd(DAT_EVD_SOFTWARE_FLAG | DAT_EVD_DTO_FLAG);
	DAT_EVENT software = {.event_number = DAT_SOFTWARE_EVENT, .event_data.software_event_data.pointer = (void *)5};

	pthread_t waiter = start_waiter(evd);
	EXPECT_STATUS(DAT_INVALID_STATE, (uintptr_t)wait_forever(evd));
	OK(dat_evd_post_se(evd, &software));
	OK(result_of(waiter));
	OK(dat_evd_post_se(evd, &software));
	CHECK(expect(evd, DAT_SOFTWARE_EVENT).event_data.software_event_data.pointer == (void *)5);

	waiter = start_waiter(evd);
	OK(dat_evd_set_unwaitable(evd));
	EXPECT_STATUS(DAT_INVALID_STATE, result_of(waiter));
	OK(dat_evd_clear_unwaitable(evd));

	waiter = start_waiter(evd);
	OK(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	EXPECT_STATUS(DAT_ABORT, result_of(waiter));
	open_ia();
}

static DAT_HANDLE notified_evd;

static void agent(DAT_PVOID called, DAT_EVD_HANDLE evd)
{
	notified_evd = evd;
	sem_post(called);
}

void notification(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	DAT_HANDLE cno, ready;
	DAT_EVENT event;
	DAT_COUNT more;
	connect_pair(a, b);
	OK(dat_cno_create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno));

	/* The wait fetches both events before the CNO is attached. */
	send_words(a, b, 2);
	OK(dat_evd_wait(b->dto, TIMEOUT, 2, &event, &more));
	OK(dat_evd_modify_cno(b->dto, cno));
	OK(dat_cno_wait(cno, TIMEOUT, &ready));
	CHECK(ready == b->dto);
	OK(dat_evd_dequeue(b->dto, &event));
	CHECK(dat_cno_wait(cno, 1000, &ready) == DAT_QUEUE_EMPTY && ready == DAT_HANDLE_NULL);

	send_words(a, b, 8);
	for (int i = 0; i < 8; i++) {
		OK(dat_cno_wait(cno, TIMEOUT, &ready));
		OK(dat_evd_dequeue(ready, &event));
		CHECK(cookie_of(event) == i);
	}

	sem_t called;
	sem_init(&called, 0, 0);
	OK(dat_cno_modify_agent(cno, ((DAT_OS_WAIT_PROXY_AGENT){&called, agent})));
	send_words(a, b, 1);
	while (sem_wait(&called) != 0)
		;
	CHECK(notified_evd == b->dto);

	OK(dat_evd_disable(b->dto));
	EXPECT_STATUS(DAT_QUEUE_EMPTY, dat_cno_wait(cno, 1000, &ready));
	EXPECT_STATUS(DAT_INVALID_STATE, dat_cno_free(cno));
	OK(dat_evd_modify_cno(b->dto, DAT_HANDLE_NULL));
	OK(dat_cno_free(cno));
}

enum { READERS = 4, ROUNDS = 20 };
static int seen[DEPTH], taken;

static void *read_events(void *evd)
{
	DAT_EVENT event;
	while (__atomic_load_n(&taken, __ATOMIC_SEQ_CST) < ROUNDS * DEPTH) {
		if (dat_evd_dequeue(evd, &event) != DAT_SUCCESS) {
			usleep(100);
			continue;
		}
		__atomic_fetch_add(&seen[cookie_of(event)], 1, __ATOMIC_SEQ_CST);
		__atomic_fetch_add(&taken, 1, __ATOMIC_SEQ_CST);
	}
	return NULL;
}

/* Each event goes to exactly one of several polling threads. */
void many_readers(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	pthread_t readers[READERS];
	connect_pair(a, b);
	for (int i = 0; i < READERS; i++)
		CHECK(pthread_create(&readers[i], NULL, read_events, b->dto) == 0);
	for (int round = 1; round <= ROUNDS; round++) {
		send_words(a, b, DEPTH);
		while (__atomic_load_n(&taken, __ATOMIC_SEQ_CST) < round * DEPTH)
			usleep(100);
	}
	for (int i = 0; i < READERS; i++)
		result_of(readers[i]);
	for (int i = 0; i < DEPTH; i++)
		CHECK(seen[i] == ROUNDS);
}

static double cpu_nanoseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

/* costs is a measurement and not a case: of a call that enters Go, and of those that on an adapter do not. */
void costs(void)
{
	enum { CALLS = 4000 * DEPTH };
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	DAT_EVENT event;
	DAT_CONTEXT context;
	connect_pair(a, b);

	double start = cpu_nanoseconds();
	for (int i = 0; i < CALLS; i++)
		dat_get_consumer_context(a->ep, &context);
	printf("%.0f ns/crossing\n", (cpu_nanoseconds() - start) / CALLS);

	start = cpu_nanoseconds();
	for (int i = 0; i < CALLS; i++)
		dat_evd_dequeue(a->dto, &event);
	printf("%.0f ns/empty-poll\n", (cpu_nanoseconds() - start) / CALLS);

	start = cpu_nanoseconds();
	for (int done = 0; done < CALLS; done += DEPTH) {
		for (int i = 0; i < DEPTH; i++)
			OK(dat_ep_post_rdma_write(a->ep, 1, local(a, i), COOKIE(i), remote(b, i), 0));
		for (int i = 0; i < DEPTH; i++)
			while (dat_evd_dequeue(a->dto, &event) != DAT_SUCCESS)
				;
	}
	printf("%.0f ns/post+completion\n", (cpu_nanoseconds() - start) / CALLS);
}
