/* contract IA CASE runs one case on one adapter, and prints "CASE passed" unless it fails. */

#include "contract.h"

char *ia_name;
DAT_HANDLE ia, async_evd, pz;
DAT_IA_ATTR ia_attr;
struct rlimit first_limit;

void check(int holds, const char *text, const char *file, int line)
{
	if (!holds) {
		printf("%s:%d: not true: %s\n", file, line, text);
		exit(1);
	}
}

void expect_status(DAT_RETURN type, DAT_RETURN got, const char *text, const char *file, int line)
{
	if (DAT_GET_TYPE(got) != type) {
		printf("%s:%d: got %#x, want type %#x: %s\n", file, line, got, type, text);
		exit(1);
	}
}

void open_ia(void)
{
	async_evd = DAT_HANDLE_NULL;
	OK(dat_ia_open(ia_name, 8, &async_evd, &ia));
	OK(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &ia_attr, 0, NULL));
	OK(dat_pz_create(ia, &pz));
}

DAT_HANDLE new_evd(DAT_EVD_FLAGS flags)
{
	DAT_HANDLE evd;
	OK(dat_evd_create(ia, 2 * DEPTH, DAT_HANDLE_NULL, flags, &evd));
	return evd;
}

struct endpoint *new_endpoint(void)
{
	struct endpoint *end = calloc(1, sizeof *end);
	DAT_EP_ATTR attr = {.max_recv_dtos = DEPTH, .max_request_dtos = DEPTH, .max_recv_iov = 1, .max_request_iov = 1};
	end->dto = new_evd(DAT_EVD_DTO_FLAG);
	end->conn = new_evd(DAT_EVD_CONNECTION_FLAG);
	OK(dat_ep_create(ia, pz, end->dto, end->dto, end->conn, &attr, &end->ep));
	OK(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){.for_va = end->words}, sizeof end->words, pz,
			  DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &end->lmr, &end->key, &end->remote_key, NULL, NULL));
	return end;
}

DAT_EVENT expect(DAT_HANDLE evd, int number)
{
	DAT_EVENT event;
	DAT_COUNT more;
	OK(dat_evd_wait(evd, TIMEOUT, 1, &event, &more));
	if (event.event_number != number)
		printf("got event %#x, want %#x\n", event.event_number, number);
	CHECK(event.event_number == number && event.evd_handle == evd);
	return event;
}

DAT_LMR_TRIPLET *local(struct endpoint *end, int word)
{
	static __thread DAT_LMR_TRIPLET triplet;
	triplet = (DAT_LMR_TRIPLET){(uintptr_t)(end->words + word), sizeof(uint64_t), end->key};
	return &triplet;
}

DAT_RMR_TRIPLET *remote(struct endpoint *end, int word)
{
	static __thread DAT_RMR_TRIPLET triplet;
	triplet = (DAT_RMR_TRIPLET){(uintptr_t)(end->words + word), sizeof(uint64_t), end->remote_key};
	return &triplet;
}

void connect_pair(struct endpoint *client, struct endpoint *server)
{
	DAT_HANDLE requests = new_evd(DAT_EVD_CR_FLAG), psp;
	DAT_CONN_QUAL qualifier;
	OK(dat_psp_create_any(ia, &qualifier, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	OK(dat_ep_connect(client->ep, ia_attr.ia_address_ptr, qualifier, TIMEOUT, 0, NULL, DAT_QOS_BEST_EFFORT, 0));
	DAT_EVENT request = expect(requests, DAT_CONNECTION_REQUEST_EVENT);
	OK(dat_cr_accept(request.event_data.cr_arrival_event_data.cr_handle, server->ep, 0, NULL));
	expect(client->conn, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect(server->conn, DAT_CONNECTION_EVENT_ESTABLISHED);
	OK(dat_psp_free(psp));
	OK(dat_evd_free(requests));
}

/* send_words sends n messages, whose receives have the cookies 0 to n-1, and reaps the sends. */
void send_words(struct endpoint *from, struct endpoint *to, int n)
{
	for (int i = 0; i < n; i++) {
		OK(dat_ep_post_recv(to->ep, 1, local(to, i), COOKIE(i), 0));
		OK(dat_ep_post_send(from->ep, 1, local(from, i), COOKIE(i), 0));
	}
	for (int i = 0; i < n; i++)
		expect(from->dto, DAT_DTO_COMPLETION_EVENT);
}

#define CASE(name) {#name, name, 1}
/* These are for one transport or one build of the library, and so not listed. */
#define SPECIAL(name) {#name, name, 0}

static const struct {
	const char *name;
	void (*run)(void);
	int listed;
} cases[] = {
	CASE(slots),            CASE(reopen),       CASE(forked),         CASE(bad_handles),      CASE(faults),
	CASE(queries),          CASE(private_data), CASE(reserved),       CASE(bad_posts),        CASE(extensions),
	CASE(thresholds),       CASE(waiters),      CASE(notification),   CASE(many_readers),     CASE(shared_receives),
	CASE(disconnect_order), CASE(cancellation), CASE(handlers),       CASE(waited_signals),   CASE(descriptor_limit),
	SPECIAL(main_exits),    CASE(read_only),    SPECIAL(unmapped),    SPECIAL(deep_queues),   SPECIAL(own_panic),
	CASE(jumps),            CASE(calls_in_handlers), SPECIAL(own_variables), SPECIAL(costs),
};

int main(int argc, char **argv)
{
	void (*run)(void) = NULL;
	for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
		if (argc != 3 && cases[i].listed)
			puts(cases[i].name);
		if (argc == 3 && strcmp(argv[2], cases[i].name) == 0)
			run = cases[i].run;
	}
	if (argc != 3)
		return 0;
	CHECK(run != NULL);

	getrlimit(RLIMIT_NOFILE, &first_limit);
	first_limit.rlim_cur = first_limit.rlim_max - 64;
	CHECK(setrlimit(RLIMIT_NOFILE, &first_limit) == 0);
	ia_name = argv[1];
	open_ia();
	run();
	OK(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	printf("%s passed\n", argv[2]);
	return 0;
}
