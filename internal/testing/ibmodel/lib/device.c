// Listing, opening and querying the adapters of the host that $IBMODEL_HOST names.

#include "model.h"

#include <fcntl.h>

#undef ibv_query_port

static struct ibv_device devices[MAX_PORTS];

static struct port *port_of_device(struct ibv_device *device) { return &fabric->ports[device - devices]; }

struct ibv_device **ibv_get_device_list(int *count)
{
	if (!join_fabric())
		return refuse(ENOSYS);
	const char *host = getenv("IBMODEL_HOST");
	struct ibv_device **list = calloc(MAX_PORTS + 1, sizeof *list);
	int n = 0;
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		if (!host || fabric->ports[i].host != strtoul(host, NULL, 10))
			continue;
		devices[i].node_type = IBV_NODE_CA;
		devices[i].transport_type = IBV_TRANSPORT_IB;
		strcpy(devices[i].name, fabric->ports[i].name);
		list[n++] = &devices[i];
	}
	if (count)
		*count = n;
	return list;
}

void ibv_free_device_list(struct ibv_device **list) { free(list); }

__be64 ibv_get_device_guid(struct ibv_device *device) { return htobe64(port_of_device(device)->guid); }

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	int events[2];
	if (pipe2(events, O_CLOEXEC) != 0)
		return NULL;
	fcntl(events[1], F_SETFL, O_NONBLOCK);
	struct context *context = allocate(sizeof *context);
	context->port = port_of_device(device);
	context->reported = *context->port;
	context->events = events[1];
	context->verbs = (struct ibv_context){
		.device = device,
		.cmd_fd = -1,
		.async_fd = events[0],
		.num_comp_vectors = 1,
		.ops = {.poll_cq = poll_cq, .req_notify_cq = arm_cq, .post_send = post_send, .post_recv = post_recv, .post_srq_recv = post_srq_recv},
	};
	add_context(context);
	return &context->verbs;
}

int ibv_close_device(struct ibv_context *context)
{
	remove_context((struct context *)context);
	return close(((struct context *)context)->events) | close(context->async_fd);
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	return read(context->async_fd, event, sizeof *event) == sizeof *event ? 0 : -1;
}

void ibv_ack_async_event(struct ibv_async_event *event) {}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	const struct profile *profile = &port_of(context)->profile;
	*attr = (struct ibv_device_attr){
		.fw_ver = "model",
		.node_guid = ibv_get_device_guid(context->device),
		.max_mr_size = UINT64_MAX,
		.max_qp = TABLE_SIZE,
		.max_qp_wr = profile->advertised_depth,
		.max_sge = profile->segments,
		.max_sge_rd = profile->read_segments,
		.max_cq = TABLE_SIZE,
		.max_cqe = MAX_CQ_DEPTH,
		.max_mr = TABLE_SIZE,
		.max_pd = TABLE_SIZE,
		.max_qp_rd_atom = profile->reads,
		.max_qp_init_rd_atom = profile->reads,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_srq = TABLE_SIZE,
		.max_srq_wr = profile->advertised_depth - 1,
		.max_srq_sge = profile->segments,
		.max_pkeys = MAX_PKEYS,
		.phys_port_cnt = 1,
	};
	return 0;
}

// The inline caller of this old entry point passes today's structure.
int ibv_query_port(struct ibv_context *context, uint8_t number, struct _compat_ibv_port_attr *compat)
{
	const struct port *port = port_of(context);
	struct ibv_port_attr *attr = (struct ibv_port_attr *)compat;
	if (number != 1)
		return EINVAL;
	attr->state = IBV_PORT_ACTIVE;
	attr->max_mtu = IBV_MTU_4096;
	attr->active_mtu = __builtin_ctz(port->mtu / 128);
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = MAX_PKEYS;
	attr->max_msg_sz = port->profile.advertised_message;
	attr->lid = port->lid;
	attr->link_layer = IBV_LINK_LAYER_INFINIBAND;
	attr->flags = port->profile.needs_grh ? IBV_QPF_GRH_REQUIRED : 0;
	return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t number, int index, union ibv_gid *gid)
{
	gid->global.subnet_prefix = htobe64(port_of(context)->subnet);
	gid->global.interface_id = htobe64(port_of(context)->guid);
	return number == 1 && index == 0 ? 0 : -1;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t number, uint32_t index, struct ibv_gid_entry *entry, uint32_t flags, size_t size)
{
	*entry = (struct ibv_gid_entry){.gid_index = index, .port_num = number, .gid_type = IBV_GID_TYPE_IB};
	return ibv_query_gid(context, number, index, &entry->gid) == 0 ? 0 : EINVAL;
}

int ibv_query_pkey(struct ibv_context *context, uint8_t number, int index, __be16 *pkey)
{
	if (number != 1 || index < 0 || index >= MAX_PKEYS)
		return -1;
	*pkey = htobe16(port_of(context)->pkeys[index]);
	return 0;
}
