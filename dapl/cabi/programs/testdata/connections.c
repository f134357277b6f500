/* Connections and transfers that the stock tools never try. */

#include <sys/mman.h>

#include "contract.h"

static int carries(DAT_PVOID data, DAT_COUNT size, const char *text) { return size > strlen(text) && strcmp(data, text) == 0; }

void private_data(void)
{
	struct endpoint *client = new_endpoint(), *server = new_endpoint(), *duplicate = new_endpoint();
	DAT_HANDLE requests = new_evd(DAT_EVD_CR_FLAG), psp, second;
	DAT_CONN_QUAL qualifier;
	DAT_CR_PARAM cr;
	OK(dat_psp_create_any(ia, &qualifier, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	EXPECT_STATUS(DAT_CONN_QUAL_IN_USE, dat_psp_create(ia, qualifier, requests, DAT_PSP_CONSUMER_FLAG, &second));

	struct sockaddr garbage = {.sa_family = 240};
	EXPECT_STATUS(DAT_INVALID_ADDRESS, dat_ep_connect(client->ep, &garbage, qualifier, TIMEOUT, 0, NULL, 0, 0));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_ep_connect(client->ep, ia_attr.ia_address_ptr, qualifier, TIMEOUT, 4, NULL, 0, 0));

	OK(dat_ep_connect(client->ep, ia_attr.ia_address_ptr, qualifier, TIMEOUT, 6, "hello", 0, 0));
	DAT_CR_ARRIVAL_EVENT_DATA arrival = expect(requests, DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data;
	CHECK(arrival.sp_handle.psp_handle == psp && arrival.conn_qual == qualifier);
	OK(dat_cr_query(arrival.cr_handle, DAT_CR_FIELD_ALL, &cr));
	CHECK(carries(cr.private_data, cr.private_data_size, "hello"));
	CHECK(memcmp(cr.remote_ia_address_ptr, ia_attr.ia_address_ptr, sizeof(struct sockaddr_in)) == 0);
	OK(dat_cr_reject(arrival.cr_handle, 5, "busy"));
	EXPECT_STATUS(DAT_INVALID_HANDLE, dat_cr_accept(arrival.cr_handle, server->ep, 0, NULL));
	DAT_CONNECTION_EVENT_DATA answer = expect(client->conn, DAT_CONNECTION_EVENT_PEER_REJECTED).event_data.connect_event_data;
	CHECK(answer.ep_handle == client->ep && carries(answer.private_data, answer.private_data_size, "busy"));

	OK(dat_ep_reset(client->ep));
	OK(dat_ep_connect(client->ep, ia_attr.ia_address_ptr, qualifier, DAT_TIMEOUT_INFINITE, 0, (void *)1, 0, 0));
	arrival = expect(requests, DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data;
	OK(dat_cr_accept(arrival.cr_handle, server->ep, 8, "welcome"));
	answer = expect(client->conn, DAT_CONNECTION_EVENT_ESTABLISHED).event_data.connect_event_data;
	CHECK(carries(answer.private_data, answer.private_data_size, "welcome"));

	OK(dat_ep_dup_connect(duplicate->ep, client->ep, TIMEOUT, 0, NULL, 0));
	CHECK(expect(requests, DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data.conn_qual == qualifier);
}

void reserved(void)
{
	struct endpoint *client = new_endpoint(), *server = new_endpoint();
	DAT_HANDLE requests = new_evd(DAT_EVD_CR_FLAG), psp, rsp;
	DAT_CONN_QUAL qualifier;
	DAT_CR_PARAM cr;
	DAT_EP_STATE state;
	OK(dat_psp_create_any(ia, &qualifier, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	OK(dat_psp_free(psp));
	OK(dat_rsp_create(ia, qualifier, server->ep, requests, &rsp));
	OK(dat_ep_get_status(server->ep, &state, NULL, NULL));
	CHECK(state == DAT_EP_STATE_RESERVED);

	OK(dat_ep_connect(client->ep, ia_attr.ia_address_ptr, qualifier, TIMEOUT, 0, NULL, 0, 0));
	DAT_CR_ARRIVAL_EVENT_DATA arrival = expect(requests, DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data;
	OK(dat_cr_query(arrival.cr_handle, DAT_CR_FIELD_ALL, &cr));
	CHECK(arrival.sp_handle.rsp_handle == rsp && cr.local_ep_handle == server->ep);
	OK(dat_cr_accept(arrival.cr_handle, DAT_HANDLE_NULL, 0, NULL));
	expect(client->conn, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect(server->conn, DAT_CONNECTION_EVENT_ESTABLISHED);

	OK(dat_ep_post_recv(server->ep, 1, local(server, 0), COOKIE(7), 0));
	OK(dat_ep_disconnect(client->ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect(server->conn, DAT_CONNECTION_EVENT_DISCONNECTED);
	DAT_DTO_COMPLETION_EVENT_DATA flushed = expect(server->dto, DAT_DTO_COMPLETION_EVENT).event_data.dto_completion_event_data;
	CHECK(flushed.status == DAT_DTO_ERR_FLUSHED && flushed.user_cookie.as_64 == 7 && flushed.ep_handle == server->ep);
}

void bad_posts(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	DAT_HANDLE lmr;
	EXPECT_STATUS(DAT_INVALID_STATE, dat_ep_post_send(a->ep, 1, local(a, 0), COOKIE(0), 0));
	connect_pair(a, b);
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_ep_post_send(a->ep, 1, local(a, DEPTH), COOKIE(0), 0));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_ep_post_send(a->ep, 1, local(a, -1), COOKIE(0), 0));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_ep_post_send(a->ep, -1, local(a, 0), COOKIE(0), 0));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_ep_post_send(a->ep, 1, NULL, COOKIE(0), 0));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_ep_post_rdma_write(a->ep, 1, local(a, 0), COOKIE(0), NULL, 0));
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_lmr_sync_rdma_write(ia, local(a, DEPTH), 1));
	OK(dat_lmr_sync_rdma_read(ia, local(a, 0), 1));

	for (int i = 0; i < DEPTH; i++)
		OK(dat_ep_post_recv(a->ep, 1, local(a, i), COOKIE(i), 0));
	EXPECT_STATUS(DAT_INSUFFICIENT_RESOURCES, dat_ep_post_recv(a->ep, 1, local(a, 0), COOKIE(0), 0));

	DAT_LMR_CONTEXT stale = b->key;
	OK(dat_lmr_create(ia, DAT_MEM_TYPE_LMR, (DAT_REGION_DESCRIPTION){.for_lmr_handle = b->lmr}, 0, pz,
			  DAT_MEM_PRIV_LOCAL_READ_FLAG, DAT_VA_TYPE_VA, &lmr, &b->key, NULL, NULL, NULL));
	OK(dat_lmr_free(b->lmr));
	EXPECT_STATUS(DAT_PRIVILEGES_VIOLATION, dat_ep_post_recv(b->ep, 1, local(b, 0), COOKIE(0), 0));
	OK(dat_ep_post_send(b->ep, 1, local(b, 0), COOKIE(0), 0));
	expect(a->dto, DAT_DTO_COMPLETION_EVENT);
	b->key = stale;
	EXPECT_STATUS(DAT_PRIVILEGES_VIOLATION, dat_ep_post_send(b->ep, 1, local(b, 0), COOKIE(0), 0));

	size_t page = getpagesize();
	char *holed = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(holed + page, page);
	EXPECT_STATUS(DAT_INVALID_PARAMETER, dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){.for_va = holed}, 3 * page, pz,
						    DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, NULL, NULL, NULL, NULL));
}

static DAT_IB_EXTENSION_EVENT_DATA extended(struct endpoint *end, DAT_IB_EXT_TYPE type)
{
	DAT_IB_EXTENSION_EVENT_DATA data;
	DAT_EVENT event = expect(end->dto, DAT_IB_DTO_EVENT);
	memcpy(&data, event.event_extension_data, sizeof data);
	CHECK(data.type == type && data.status == DAT_OP_SUCCESS);
	return data;
}

/* An adapter does what it advertises, and refuses the rest at once. */
void extensions(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	connect_pair(a, b);
	if (ia_attr.extension_supported != DAT_EXTENSION_IB) {
		EXPECT_STATUS(DAT_NOT_IMPLEMENTED, dat_ib_post_fetch_and_add(a->ep, 1, local(a, 0), COOKIE(0), remote(b, 0), 0));
		return;
	}
	a->words[0] = 40;
	OK(dat_ep_post_recv(b->ep, 0, NULL, COOKIE(0), 0));
	OK(dat_ib_post_rdma_write_immed(a->ep, 1, local(a, 0), COOKIE(0), remote(b, 0), 0x01020304, 0));
	extended(a, DAT_IB_RDMA_WRITE_IMMED);
	CHECK(extended(b, DAT_IB_RDMA_WRITE_IMMED_DATA).val.immed.data == 0x01020304);

	OK(dat_ib_post_fetch_and_add(a->ep, 2, local(a, 1), COOKIE(0), remote(b, 0), 0));
	extended(a, DAT_IB_FETCH_AND_ADD);
	OK(dat_ib_post_cmp_and_swap(a->ep, 42, 7, local(a, 2), COOKIE(0), remote(b, 0), 0));
	extended(a, DAT_IB_CMP_AND_SWAP);
	CHECK(a->words[1] == 40 && a->words[2] == 42 && b->words[0] == 7);
}

void shared_receives(void)
{
	struct endpoint *a = new_endpoint(), *b = new_endpoint();
	DAT_SRQ_ATTR attr = {.max_recv_dtos = 4, .max_recv_iov = 1};
	DAT_SRQ_PARAM param;
	DAT_HANDLE srq;
	OK(dat_srq_create(ia, pz, &attr, &srq));
	OK(dat_ep_free(b->ep));
	OK(dat_ep_create_with_srq(ia, pz, b->dto, b->dto, b->conn, srq, NULL, &b->ep));
	OK(dat_srq_post_recv(srq, 1, local(b, 3), COOKIE(3)));
	OK(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &param));
	CHECK(param.pz_handle == pz && param.max_recv_dtos >= 4 && param.outstanding_dto_count == 1);
	EXPECT_STATUS(DAT_INVALID_STATE, dat_ep_post_recv(b->ep, 1, local(b, 0), COOKIE(0), 0));
	EXPECT_STATUS(DAT_INVALID_STATE, dat_srq_free(srq));

	connect_pair(a, b);
	a->words[0] = 99;
	OK(dat_ep_post_send(a->ep, 1, local(a, 0), COOKIE(0), 0));
	DAT_DTO_COMPLETION_EVENT_DATA got = expect(b->dto, DAT_DTO_COMPLETION_EVENT).event_data.dto_completion_event_data;
	CHECK(got.ep_handle == b->ep && got.user_cookie.as_64 == 3 && got.operation == DAT_DTO_RECEIVE && b->words[3] == 99);
}

/* A server with one EVD sees every connection made before it sees the first one end, as dtestcm assumes. */
void disconnect_order(void)
{
	enum { ROUNDS = 2, EPS = 8 };
	DAT_HANDLE requests = new_evd(DAT_EVD_CR_FLAG), served = new_evd(DAT_EVD_CONNECTION_FLAG), called = new_evd(DAT_EVD_CONNECTION_FLAG);
	DAT_HANDLE dto = new_evd(DAT_EVD_DTO_FLAG), psp, clients[EPS], server;
	DAT_CONN_QUAL qualifier;
	OK(dat_psp_create_any(ia, &qualifier, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	for (int round = 0; round < ROUNDS; round++) {
		/* Each connection ends before the next is made, so the events are queued in the worst order. */
		for (int i = 0; i < EPS; i++) {
			OK(dat_ep_create(ia, pz, dto, dto, called, NULL, &clients[i]));
			OK(dat_ep_create(ia, pz, dto, dto, served, NULL, &server));
			OK(dat_ep_connect(clients[i], ia_attr.ia_address_ptr, qualifier, TIMEOUT, 0, NULL, 0, 0));
			OK(dat_cr_accept(expect(requests, DAT_CONNECTION_REQUEST_EVENT).event_data.cr_arrival_event_data.cr_handle, server, 0, NULL));
			expect(called, DAT_CONNECTION_EVENT_ESTABLISHED);
			for (DAT_EP_STATE state = 0; state != DAT_EP_STATE_CONNECTED; usleep(100))
				OK(dat_ep_get_status(server, &state, NULL, NULL));
			OK(dat_ep_disconnect(clients[i], DAT_CLOSE_ABRUPT_FLAG));
			expect(called, DAT_CONNECTION_EVENT_DISCONNECTED);
		}
		for (int i = 0; i < EPS; i++)
			expect(served, DAT_CONNECTION_EVENT_ESTABLISHED);
		for (int i = 0; i < EPS; i++)
			OK(dat_ep_free(expect(served, DAT_CONNECTION_EVENT_DISCONNECTED).event_data.connect_event_data.ep_handle));
	}
}
