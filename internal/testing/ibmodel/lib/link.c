// The link layer: which packets arrive, and when.

#include "model.h"

// The bytes around each packet's payload: LRH, BTH and both CRCs, and the global route header.
enum { HEADERS = 26, GRH = 40 };

enum { FULL_MEMBER = 0x8000 };

// reaches reports whether a packet of that payload gets from one queue pair to the other.
static bool reaches(const struct qp *from, const struct qp *to, uint32_t payload)
{
	const struct ibv_ah_attr *path = &from->attr.ah_attr;
	const struct port *source = from->port, *target = to->port;
	uint16_t key = source->pkeys[from->attr.pkey_index], other = target->pkeys[to->attr.pkey_index];

	if (path->dlid != target->lid || from->attr.dest_qp_num != to->verbs.qp_num)
		return false;
	if ((key & ~FULL_MEMBER) == 0 || (key ^ other) & ~FULL_MEMBER || !((key | other) & FULL_MEMBER))
		return false;
	if ((source->dropped_levels | target->dropped_levels) >> path->sl & 1)
		return false;
	if (payload > MIN(MIN(source->mtu, source->switch_mtu), MIN(target->mtu, target->switch_mtu)))
		return false;
	if (path->is_global != to->attr.ah_attr.is_global) // a responder checks for the header that its own path has
		return false;
	if (!path->is_global)
		return source->subnet == target->subnet;
	return path->grh.dgid.global.subnet_prefix == htobe64(target->subnet) && path->grh.dgid.global.interface_id == htobe64(target->guid);
}

// route returns the peer, if a message of that length reaches it and its answer comes back.
struct qp *route(const struct qp *from, uint32_t length)
{
	struct qp *to = LOAD(fabric->qps[from->attr.dest_qp_num % TABLE_SIZE]);
	uint32_t payload = MIN(length, mtu_bytes(from->attr.path_mtu));
	return to && from->attr.sq_psn == to->attr.rq_psn && reaches(from, to, payload) && reaches(to, from, 0) ? to : NULL;
}

// occupy books both links for a message, and returns when its last byte arrives: zero without a pace or latency.
uint64_t occupy(struct qp *from, struct qp *to, uint32_t length)
{
	uint32_t gigabits = MIN(from->port->gigabits, to->port->gigabits), latency = from->port->latency;
	if (gigabits == 0)
		return latency ? now() + latency : 0;
	uint64_t packets = MAX(howmany(length, mtu_bytes(from->attr.path_mtu)), 1);
	uint64_t bits = 8 * (length + packets * (HEADERS + (from->attr.ah_attr.is_global ? GRH : 0)));
	uint64_t time = 1000 * now();

	lock(&fabric->lock);
	time = MAX(time, MAX(from->port->sending_until, to->port->receiving_until)) + 1000 * bits / gigabits;
	from->port->sending_until = to->port->receiving_until = time;
	unlock(&fabric->lock);
	return time / 1000 + latency;
}
