/* The table, handles and how the library behaves in its host process. */

#include <dirent.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "contract.h"

/* Arguments are words, and callers pop their own, so one type can call any slot with all of them zero. */
typedef DAT_RETURN (*any_slot)(long, long, long, long, long, long, long, long, long, long, long, long, long, long);

static DAT_RETURN call_slot(any_slot slot, long handle) { return slot(handle, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0); }

enum { SLOTS = 79, NOT_IMPLEMENTED = 15, IMPLEMENTED = SLOTS - 2 - NOT_IMPLEMENTED };

/* count_errors calls every slot with a handle, and counts the answers of a type. The others must be DAT_NOT_IMPLEMENTED. */
static int count_errors(long handle, DAT_RETURN type)
{
	any_slot *table = (any_slot *)&TABLE(pz)->ia_open_func;
	int refused = 0;
	for (int i = 1; i < SLOTS - 1; i++) { /* the first takes a name, and the last a va_list */
		DAT_RETURN got = call_slot(table[i], handle);
		int wants_event = table[i] == (any_slot)TABLE(pz)->evd_wait_func || table[i] == (any_slot)TABLE(pz)->evd_dequeue_func;
		if (DAT_GET_TYPE(got) == type || (wants_event && DAT_GET_TYPE(got) == DAT_INVALID_PARAMETER))
			refused++;
		else
			EXPECT_STATUS(DAT_NOT_IMPLEMENTED, got);
	}
	return refused;
}

void slots(void)
{
	CHECK(sizeof(DAT_PROVIDER) == (2 + SLOTS) * sizeof(void *));
	CHECK(strcmp(TABLE(pz)->device_name, ia_name) == 0);
	for (int i = 0; i < SLOTS; i++)
		CHECK(((any_slot *)&TABLE(pz)->ia_open_func)[i] != NULL);
	CHECK(count_errors(0, DAT_INVALID_HANDLE) == IMPLEMENTED);
	EXPECT_STATUS(DAT_NOT_IMPLEMENTED, dat_extension_op(pz, DAT_IB_UD_SEND_OP));
}

void bad_handles(void)
{
	DAT_HANDLE freed = new_evd(DAT_EVD_DTO_FLAG), out;
	DAT_EVENT event;
	OK(dat_evd_free(freed));
	for (int i = 0; i < 100; i++)
		new_evd(DAT_EVD_SOFTWARE_FLAG); /* none of which may inherit the handle */

	DAT_PROVIDER *forged = TABLE(pz);
	long handles[] = {1, -1, (long)freed, (long)pz + 8, (long)pz + 16000, (long)&forged};
	for (size_t i = 0; i < sizeof handles / sizeof *handles; i++) {
		CHECK(count_errors(handles[i], DAT_INVALID_HANDLE) == IMPLEMENTED);
		EXPECT_STATUS(DAT_INVALID_HANDLE, forged->evd_dequeue_func((DAT_HANDLE)handles[i], &event));
		EXPECT_STATUS(DAT_INVALID_HANDLE, forged->evd_wait_func((DAT_HANDLE)handles[i], 0, 1, &event, NULL));
	}
	EXPECT_STATUS(DAT_INVALID_HANDLE, dat_evd_free(freed));
	EXPECT_STATUS(DAT_INVALID_HANDLE, dat_evd_dequeue(pz, &event));
	CHECK(dat_ep_free(pz) == (DAT_CLASS_ERROR | DAT_INVALID_HANDLE | DAT_INVALID_HANDLE_EP));

	DAT_HANDLE first_ia = ia, first_pz = pz;
	open_ia();
	EXPECT_STATUS(DAT_INVALID_HANDLE, dat_ep_create(ia, first_pz, NULL, NULL, NULL, NULL, &out));
	OK(dat_ia_close(first_ia, DAT_CLOSE_ABRUPT_FLAG));
	EXPECT_STATUS(DAT_INVALID_HANDLE, dat_pz_free(first_pz));
	OK(dat_pz_free(pz));
}

static int open_descriptors(void)
{
	DIR *dir = opendir("/proc/self/fd");
	int n = 0;
	while (readdir(dir))
		n++;
	closedir(dir);
	return n;
}

/* Each last close makes the registry unload the library, and the next open load it again. */
void reopen(void)
{
	int before = 0;
	for (int round = 0; round < 5; round++) {
		struct endpoint *a = new_endpoint(), *b = new_endpoint();
		connect_pair(a, b);
		send_words(a, b, 1);
		EXPECT_STATUS(DAT_INVALID_STATE, dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
		EXPECT_STATUS(DAT_INVALID_STATE, dat_pz_free(pz));
		OK(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
		EXPECT_STATUS(DAT_INVALID_HANDLE, dat_ep_free(a->ep));
		if (round == 0)
			before = open_descriptors();
		/* Sockets may linger while their connections end. */
		for (int tries = 0; open_descriptors() > before; tries++, usleep(10000))
			CHECK(tries < TIMEOUT / 10000);

		open_ia();
		OK(dat_pz_free(pz));
		OK(dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG));
		open_ia();
	}
}

void forked(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	connect_pair(a, b);

	pid_t child = fork();
	if (child == 0) {
		DAT_HANDLE async = DAT_HANDLE_NULL, other;
		DAT_EVENT event;
		CHECK(count_errors((long)a->ep, DAT_INVALID_STATE) == IMPLEMENTED);
		EXPECT_STATUS(DAT_INVALID_STATE, dat_evd_dequeue(a->dto, &event));
		EXPECT_STATUS(DAT_INVALID_STATE, dat_ia_open(ia_name, 8, &async, &other));
		exit(0);
	}
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	CHECK(system("exit 0") == 0);

	send_words(a, b, 1);
	expect(b->dto, DAT_DTO_COMPLETION_EVENT);
}

/* A wild pointer makes the library's Go code panic. */
void faults(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	connect_pair(a, b);
	void *wild = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	DAT_HANDLE cno;
	OK(dat_cno_create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno));

	EXPECT_STATUS(DAT_INTERNAL_ERROR, dat_pz_create(ia, wild));
	EXPECT_STATUS(DAT_INTERNAL_ERROR, dat_ep_query(a->ep, DAT_EP_FIELD_ALL, wild));
	EXPECT_STATUS(DAT_INTERNAL_ERROR, dat_cno_query(cno, DAT_CNO_FIELD_ALL, wild));

	send_words(a, b, 1);
	expect(b->dto, DAT_DTO_COMPLETION_EVENT);
}

void queries(void)
{
	struct endpoint *a = new_endpoint();
	DAT_EP_PARAM ep;
	DAT_LMR_PARAM lmr;
	DAT_EVD_PARAM evd;
	DAT_PZ_PARAM zone;
	DAT_HANDLE async, conn = new_evd(DAT_EVD_CONNECTION_FLAG);

	OK(dat_ia_query(ia, &async, 0, NULL, 0, NULL));
	CHECK(async == async_evd && ia_attr.ia_address_ptr->sa_family == AF_INET);
	OK(dat_pz_query(pz, DAT_PZ_FIELD_ALL, &zone));
	CHECK(zone.ia_handle == ia);
	OK(dat_evd_query(a->dto, DAT_EVD_FIELD_ALL, &evd));
	CHECK(evd.ia_handle == ia && evd.evd_qlen == 2 * DEPTH && evd.evd_flags == DAT_EVD_DTO_FLAG && evd.cno_handle == NULL);
	OK(dat_lmr_query(a->lmr, DAT_LMR_FIELD_ALL, &lmr));
	CHECK(lmr.pz_handle == pz && lmr.region_desc.for_va == a->words && lmr.length == sizeof a->words);
	CHECK(lmr.lmr_context == a->key && lmr.rmr_context == a->remote_key && lmr.mem_priv == DAT_MEM_PRIV_ALL_FLAG);

	memset(&ep, 1, sizeof ep); /* what the mask leaves out must not be read */
	ep.connect_evd_handle = conn;
	ep.ep_attr.max_recv_dtos = 5;
	OK(dat_ep_modify(a->ep, DAT_EP_FIELD_CONNECT_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &ep));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_ep_modify(a->ep, DAT_EP_FIELD_EP_STATE, &ep));
	OK(dat_ep_query(a->ep, DAT_EP_FIELD_ALL, &ep));
	CHECK(ep.ia_handle == ia && ep.pz_handle == pz && ep.recv_evd_handle == a->dto && ep.connect_evd_handle == conn);
	CHECK(ep.ep_state == DAT_EP_STATE_UNCONNECTED && ep.srq_handle == NULL && ep.remote_ia_address_ptr == NULL);
	CHECK(ep.ep_attr.max_recv_dtos == 5 && ep.ep_attr.max_request_dtos == DEPTH);

	struct {
		DAT_HANDLE handle;
		DAT_HANDLE_TYPE type;
	} all[] = {{ia, DAT_HANDLE_TYPE_IA}, {pz, DAT_HANDLE_TYPE_PZ}, {a->ep, DAT_HANDLE_TYPE_EP}, {a->lmr, DAT_HANDLE_TYPE_LMR}, {conn, DAT_HANDLE_TYPE_EVD}};
	for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
		DAT_HANDLE_TYPE type;
		DAT_CONTEXT context;
		OK(dat_get_handle_type(all[i].handle, &type));
		OK(dat_set_consumer_context(all[i].handle, COOKIE(~i)));
		OK(dat_get_consumer_context(all[i].handle, &context));
		CHECK(type == all[i].type && context.as_64 == ~i);
	}
}
