/* What the cases of the contract program share. It uses the library as any C program does, through libdat2. */

#include <arpa/inet.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <dat2/udat.h>
#include <dat2/dat_registry.h>
#include <dat2/dat_ib_extensions.h>

#define TIMEOUT (60 * 1000 * 1000) /* microseconds */
#define DEPTH 64

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define EXPECT_STATUS(type, call) expect_status(type, call, #call, __FILE__, __LINE__)
#define OK(call) EXPECT_STATUS(DAT_SUCCESS, call)

#define TABLE(handle) (*(DAT_PROVIDER **)(handle))
#define COOKIE(n) ((DAT_DTO_COOKIE){.as_64 = (n)})

void check(int holds, const char *text, const char *file, int line);
void expect_status(DAT_RETURN type, DAT_RETURN got, const char *text, const char *file, int line);

/* An endpoint is an EP with its own queues and memory. */
struct endpoint {
	DAT_HANDLE ep, dto, conn, lmr;
	DAT_LMR_CONTEXT key;
	DAT_RMR_CONTEXT remote_key;
	uint64_t words[DEPTH];
};

extern char *ia_name;
extern DAT_HANDLE ia, async_evd, pz;
extern DAT_IA_ATTR ia_attr;
extern struct rlimit first_limit; /* of descriptors, before the library was loaded */

void open_ia(void);
DAT_HANDLE new_evd(DAT_EVD_FLAGS flags);
struct endpoint *new_endpoint(void);
DAT_EVENT expect(DAT_HANDLE evd, int number);
DAT_LMR_TRIPLET *local(struct endpoint *end, int word);
DAT_RMR_TRIPLET *remote(struct endpoint *end, int word);
void connect_pair(struct endpoint *client, struct endpoint *server);
void send_words(struct endpoint *from, struct endpoint *to, int n);
pthread_t start_waiter(DAT_HANDLE evd);
DAT_RETURN result_of(pthread_t thread);

void slots(void), reopen(void), forked(void), bad_handles(void), faults(void), queries(void);
void private_data(void), reserved(void), bad_posts(void), extensions(void), shared_receives(void);
void disconnect_order(void), thresholds(void), waiters(void), notification(void), many_readers(void), costs(void);
void cancellation(void), handlers(void), waited_signals(void), descriptor_limit(void), main_exits(void);
void jumps(void), calls_in_handlers(void), own_variables(void);
void read_only(void), unmapped(void), deep_queues(void), own_panic(void);
