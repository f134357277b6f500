/* The provider table. The registry calls its slots unchecked, so all are filled. */

#include "_cgo_export.h"

/* Go must not see a word as a pointer unless it is one. */
#define H(word) ((uintptr_t)(word))
#define OUT_H(pointer) ((uintptr_t *)(pointer))
#define ARRAY(pointer, count) ((count) > 0 ? (void *)(pointer) : NULL)

#define GO(slot, parameters, ...) \
	static DAT_RETURN slot parameters { return daplgo_forked ? DAPLGO_FORKED : daplgo_##slot(__VA_ARGS__); }
#define NOT_IMPLEMENTED(slot, parameters) \
	static DAT_RETURN slot parameters { return DAPLGO_ERROR(DAT_NOT_IMPLEMENTED, DAT_NO_SUBTYPE); }
#include "slots.h"
#undef GO
#undef NOT_IMPLEMENTED

const DAT_PROVIDER daplgo_table = {
	.ia_open_func = daplgo_open,
	.evd_dequeue_func = daplgo_dequeue,
	.evd_wait_func = daplgo_wait,
	.handle_extendedop_func = daplgo_extension,
#define GO(slot, ...) .slot##_func = slot,
#define NOT_IMPLEMENTED GO
#include "slots.h"
};
