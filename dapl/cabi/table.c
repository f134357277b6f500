/* The provider table. The registry calls its slots unchecked, so all are filled. */

#include "_cgo_export.h"

#define GO(slot, parameters, ...) \
	static DAT_RETURN slot parameters { return daplgo_forked ? DAPLGO_FORKED : IN_GO(daplgo_##slot(__VA_ARGS__)); }
#define NOT_IMPLEMENTED(slot, parameters) \
	static DAT_RETURN slot parameters { return DAPLGO_ERROR(DAT_NOT_IMPLEMENTED, DAT_NO_SUBTYPE); }
#include "slots.h"
#undef GO
#undef NOT_IMPLEMENTED

const DAT_PROVIDER daplgo_table = {
	.ia_open_func = daplgo_open,
	.evd_dequeue_func = daplgo_dequeue,
	.evd_wait_func = daplgo_wait,
	.cno_wait_func = daplgo_wait_on_cno,
	.ep_post_send_func = daplgo_send,
	.ep_post_recv_func = daplgo_recv,
	.ep_post_rdma_read_func = daplgo_read,
	.ep_post_rdma_write_func = daplgo_write,
	.handle_extendedop_func = daplgo_extension,
#define GO(slot, ...) .slot##_func = slot,
#define NOT_IMPLEMENTED GO
#include "slots.h"
};
