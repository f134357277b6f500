/*
 * The slots of the provider table that have no C of their own, for table.c to expand.
 *
 * GO(slot, (parameters), arguments...) calls daplgo_<slot> with the arguments.
 * NOT_IMPLEMENTED(slot, (parameters)) returns DAT_NOT_IMPLEMENTED.
 */

GO(ia_query, (DAT_HANDLE h, DAT_HANDLE *async, DAT_IA_ATTR_MASK m1, DAT_IA_ATTR *ia, DAT_PROVIDER_ATTR_MASK m2, DAT_PROVIDER_ATTR *provider),
   H(h), OUT_H(async), ia, provider)
GO(ia_close, (DAT_HANDLE h, DAT_CLOSE_FLAGS flags), H(h), flags)
GO(ia_ha_related, (DAT_HANDLE h, const DAT_NAME_PTR name, DAT_BOOLEAN *related), H(h), related)

GO(set_consumer_context, (DAT_HANDLE h, DAT_CONTEXT context), H(h), context.as_64)
GO(get_consumer_context, (DAT_HANDLE h, DAT_CONTEXT *context), H(h), (DAT_UINT64 *)context)
GO(get_handle_type, (DAT_HANDLE h, DAT_HANDLE_TYPE *type), H(h), type)

GO(pz_create, (DAT_HANDLE ia, DAT_HANDLE *out), H(ia), OUT_H(out))
GO(pz_query, (DAT_HANDLE h, DAT_PZ_PARAM_MASK m, DAT_PZ_PARAM *out), H(h), out)
GO(pz_free, (DAT_HANDLE h), H(h))

GO(lmr_create,
   (DAT_HANDLE ia, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, DAT_VLEN length, DAT_HANDLE pz, DAT_MEM_PRIV_FLAGS rights,
    DAT_VA_TYPE va, DAT_HANDLE *out, DAT_LMR_CONTEXT *local, DAT_RMR_CONTEXT *remote, DAT_VLEN *size, DAT_VADDR *address),
   H(ia), type, H(region.for_va), length, H(pz), rights, va, OUT_H(out), local, remote, size, address)
GO(lmr_query, (DAT_HANDLE h, DAT_LMR_PARAM_MASK m, DAT_LMR_PARAM *out), H(h), out)
GO(lmr_free, (DAT_HANDLE h), H(h))
GO(lmr_sync_rdma_read, (DAT_HANDLE ia, const DAT_LMR_TRIPLET *iov, DAT_VLEN n), H(ia), ARRAY(iov, n), n)
GO(lmr_sync_rdma_write, (DAT_HANDLE ia, const DAT_LMR_TRIPLET *iov, DAT_VLEN n), H(ia), ARRAY(iov, n), n)

GO(cno_create, (DAT_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT a, DAT_HANDLE *out), H(ia), H(a.proxy_agent_func), H(a.instance_data), OUT_H(out))
GO(cno_modify_agent, (DAT_HANDLE h, DAT_OS_WAIT_PROXY_AGENT a), H(h), H(a.proxy_agent_func), H(a.instance_data))
GO(cno_query, (DAT_HANDLE h, DAT_CNO_PARAM_MASK m, DAT_CNO_PARAM *out), H(h), out)
GO(cno_free, (DAT_HANDLE h), H(h))
NOT_IMPLEMENTED(cno_fd_create, (DAT_HANDLE ia, DAT_FD *fd, DAT_HANDLE *out))
NOT_IMPLEMENTED(cno_trigger, (DAT_HANDLE h, DAT_HANDLE *evd))

GO(evd_create, (DAT_HANDLE ia, DAT_COUNT length, DAT_HANDLE cno, DAT_EVD_FLAGS flags, DAT_HANDLE *out), H(ia), length, H(cno), flags, OUT_H(out))
GO(evd_query, (DAT_HANDLE h, DAT_EVD_PARAM_MASK m, DAT_EVD_PARAM *out), H(h), out)
GO(evd_modify_cno, (DAT_HANDLE h, DAT_HANDLE cno), H(h), H(cno))
GO(evd_enable, (DAT_HANDLE h), H(h))
GO(evd_disable, (DAT_HANDLE h), H(h))
GO(evd_set_unwaitable, (DAT_HANDLE h), H(h))
GO(evd_clear_unwaitable, (DAT_HANDLE h), H(h))
GO(evd_resize, (DAT_HANDLE h, DAT_COUNT length), H(h), length)
GO(evd_post_se, (DAT_HANDLE h, const DAT_EVENT *event), H(h), (DAT_EVENT *)event)
GO(evd_free, (DAT_HANDLE h), H(h))

GO(ep_create, (DAT_HANDLE ia, DAT_HANDLE pz, DAT_HANDLE recv, DAT_HANDLE request, DAT_HANDLE conn, const DAT_EP_ATTR *attr, DAT_HANDLE *out),
   H(ia), H(pz), H(recv), H(request), H(conn), (DAT_EP_ATTR *)attr, OUT_H(out))
GO(ep_create_with_srq,
   (DAT_HANDLE ia, DAT_HANDLE pz, DAT_HANDLE recv, DAT_HANDLE request, DAT_HANDLE conn, DAT_HANDLE srq, const DAT_EP_ATTR *attr, DAT_HANDLE *out),
   H(ia), H(pz), H(recv), H(request), H(conn), H(srq), (DAT_EP_ATTR *)attr, OUT_H(out))
GO(ep_query, (DAT_HANDLE h, DAT_EP_PARAM_MASK m, DAT_EP_PARAM *out), H(h), out)
GO(ep_modify, (DAT_HANDLE h, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param), H(h), mask, (DAT_EP_PARAM *)param)
GO(ep_get_status, (DAT_HANDLE h, DAT_EP_STATE *state, DAT_BOOLEAN *recv_idle, DAT_BOOLEAN *request_idle), H(h), state, recv_idle, request_idle)
GO(ep_recv_query, (DAT_HANDLE h, DAT_COUNT *allocated, DAT_COUNT *span), H(h), allocated, span)
GO(ep_reset, (DAT_HANDLE h), H(h))
GO(ep_free, (DAT_HANDLE h), H(h))
NOT_IMPLEMENTED(ep_set_watermark, (DAT_HANDLE h, DAT_COUNT soft, DAT_COUNT hard))

GO(ep_connect,
   (DAT_HANDLE h, DAT_IA_ADDRESS_PTR to, DAT_CONN_QUAL q, DAT_TIMEOUT timeout, DAT_COUNT n, const DAT_PVOID data, DAT_QOS qos, DAT_CONNECT_FLAGS flags),
   H(h), to, q, timeout, n, ARRAY(data, n), qos, flags)
GO(ep_common_connect, (DAT_HANDLE h, DAT_IA_ADDRESS_PTR to, DAT_TIMEOUT timeout, DAT_COUNT n, const DAT_PVOID data),
   H(h), to, timeout, n, ARRAY(data, n))
GO(ep_dup_connect, (DAT_HANDLE h, DAT_HANDLE model, DAT_TIMEOUT timeout, DAT_COUNT n, const DAT_PVOID data, DAT_QOS qos),
   H(h), H(model), timeout, n, ARRAY(data, n), qos)
GO(ep_disconnect, (DAT_HANDLE h, DAT_CLOSE_FLAGS flags), H(h), flags)

NOT_IMPLEMENTED(ep_post_send_with_invalidate,
       (DAT_HANDLE h, DAT_COUNT n, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE c, DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate, DAT_RMR_CONTEXT key))
NOT_IMPLEMENTED(ep_post_rdma_read_to_rmr, (DAT_HANDLE h, const DAT_RMR_TRIPLET *to, DAT_DTO_COOKIE c, const DAT_RMR_TRIPLET *from, DAT_COMPLETION_FLAGS flags))

GO(psp_create, (DAT_HANDLE ia, DAT_CONN_QUAL q, DAT_HANDLE evd, DAT_PSP_FLAGS flags, DAT_HANDLE *out), H(ia), q, H(evd), flags, OUT_H(out))
GO(psp_create_any, (DAT_HANDLE ia, DAT_CONN_QUAL *q, DAT_HANDLE evd, DAT_PSP_FLAGS flags, DAT_HANDLE *out), H(ia), q, H(evd), flags, OUT_H(out))
GO(psp_query, (DAT_HANDLE h, DAT_PSP_PARAM_MASK m, DAT_PSP_PARAM *out), H(h), out)
GO(psp_free, (DAT_HANDLE h), H(h))
GO(rsp_create, (DAT_HANDLE ia, DAT_CONN_QUAL q, DAT_HANDLE ep, DAT_HANDLE evd, DAT_HANDLE *out), H(ia), q, H(ep), H(evd), OUT_H(out))
GO(rsp_query, (DAT_HANDLE h, DAT_RSP_PARAM_MASK m, DAT_RSP_PARAM *out), H(h), out)
GO(rsp_free, (DAT_HANDLE h), H(h))
NOT_IMPLEMENTED(csp_create, (DAT_HANDLE ia, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address, DAT_HANDLE evd, DAT_HANDLE *out))
NOT_IMPLEMENTED(csp_query, (DAT_HANDLE h, DAT_CSP_PARAM_MASK m, DAT_CSP_PARAM *out))
NOT_IMPLEMENTED(csp_free, (DAT_HANDLE h))

GO(cr_query, (DAT_HANDLE h, DAT_CR_PARAM_MASK m, DAT_CR_PARAM *out), H(h), out)
GO(cr_accept, (DAT_HANDLE h, DAT_HANDLE ep, DAT_COUNT n, const DAT_PVOID data), H(h), H(ep), n, ARRAY(data, n))
GO(cr_reject, (DAT_HANDLE h, DAT_COUNT n, const DAT_PVOID data), H(h), n, ARRAY(data, n))
NOT_IMPLEMENTED(cr_handoff, (DAT_HANDLE h, DAT_CONN_QUAL q))

GO(srq_create, (DAT_HANDLE ia, DAT_HANDLE pz, DAT_SRQ_ATTR *attr, DAT_HANDLE *out), H(ia), H(pz), attr, OUT_H(out))
GO(srq_query, (DAT_HANDLE h, DAT_SRQ_PARAM_MASK m, DAT_SRQ_PARAM *out), H(h), out)
GO(srq_resize, (DAT_HANDLE h, DAT_COUNT depth), H(h), depth)
GO(srq_post_recv, (DAT_HANDLE h, DAT_COUNT n, DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE c), H(h), n, ARRAY(iov, n), c.as_64)
GO(srq_free, (DAT_HANDLE h), H(h))
NOT_IMPLEMENTED(srq_set_lw, (DAT_HANDLE h, DAT_COUNT watermark))

NOT_IMPLEMENTED(rmr_create, (DAT_HANDLE pz, DAT_HANDLE *out))
NOT_IMPLEMENTED(rmr_create_for_ep, (DAT_HANDLE pz, DAT_HANDLE *out))
NOT_IMPLEMENTED(rmr_query, (DAT_HANDLE h, DAT_RMR_PARAM_MASK m, DAT_RMR_PARAM *out))
NOT_IMPLEMENTED(rmr_bind, (DAT_HANDLE h, DAT_HANDLE lmr, const DAT_LMR_TRIPLET *range, DAT_MEM_PRIV_FLAGS rights, DAT_VA_TYPE va, DAT_HANDLE ep,
		  DAT_RMR_COOKIE c, DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *key))
NOT_IMPLEMENTED(rmr_free, (DAT_HANDLE h))
