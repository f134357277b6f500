/* The InfiniBand extensions, whose arguments come in a va_list. */

#include "_cgo_export.h"

static DAT_RETURN post_atomic(DAT_EP_HANDLE ep, int swap, va_list args)
{
	DAT_UINT64 compare = swap ? va_arg(args, DAT_UINT64) : 0;
	DAT_UINT64 operand = va_arg(args, DAT_UINT64);
	DAT_LMR_TRIPLET *local = va_arg(args, DAT_LMR_TRIPLET *);
	DAT_DTO_COOKIE cookie = va_arg(args, DAT_DTO_COOKIE);
	DAT_RMR_TRIPLET *remote = va_arg(args, DAT_RMR_TRIPLET *);
	DAT_COMPLETION_FLAGS flags = va_arg(args, DAT_COMPLETION_FLAGS);
	return IN_GO(daplgo_ep_post_atomic(H(ep), swap, compare, operand, local, cookie.as_64, remote, flags));
}

static DAT_RETURN post_write_immediate(DAT_EP_HANDLE ep, va_list args)
{
	DAT_COUNT count = va_arg(args, DAT_COUNT);
	DAT_LMR_TRIPLET *local = va_arg(args, DAT_LMR_TRIPLET *);
	DAT_DTO_COOKIE cookie = va_arg(args, DAT_DTO_COOKIE);
	DAT_RMR_TRIPLET *remote = va_arg(args, DAT_RMR_TRIPLET *);
	DAT_UINT32 immediate = va_arg(args, DAT_UINT32);
	DAT_COMPLETION_FLAGS flags = va_arg(args, DAT_COMPLETION_FLAGS);
	return IN_GO(daplgo_ep_post_write_immediate(H(ep), count, ARRAY(local, count), cookie.as_64, remote, immediate, flags));
}

DAT_RETURN daplgo_extension(DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args)
{
	if (daplgo_forked)
		return DAPLGO_FORKED;
	switch (op) {
	case DAT_IB_FETCH_AND_ADD_OP:
	case DAT_IB_CMP_AND_SWAP_OP:
		return post_atomic(handle, op == DAT_IB_CMP_AND_SWAP_OP, args);
	case DAT_IB_RDMA_WRITE_IMMED_OP:
		return post_write_immediate(handle, args);
	default:
		return DAPLGO_ERROR(DAT_NOT_IMPLEMENTED, DAT_NO_SUBTYPE);
	}
}
