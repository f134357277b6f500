package verbs

// #include <infiniband/verbs.h>
import "C"

import (
	"net/netip"
	"time"
)

const (
	retryCount      = 7  // the most
	rnrRetryForever = 7  // as a count of receiver-not-ready (RNR) retries
	ackTimeout      = 18 // 4.096 µs × 2¹⁸ ≈ 1 s, so a dead path fails in under 10 s
	minRNRTimer     = 12 // 0.64 ms
	firstPSN        = 1  // stock scm does not exchange sequence numbers
	hopLimit        = 255

	// srqDrainTimeout bounds the wait for an event that some drivers never send.
	srqDrainTimeout = time.Second
)

func (q *qp) modify(attr *C.struct_ibv_qp_attr, mask C.int) error {
	return q.whileOpen(func() error { return check(C.ibv_modify_qp(q.handle, attr, mask)) })
}

// initialise lets a new queue pair take receives.
func (q *qp) initialise() error {
	d := q.device
	attr := C.struct_ibv_qp_attr{
		qp_state:        C.IBV_QPS_INIT,
		qp_access_flags: C.uint(C.IBV_ACCESS_REMOTE_READ | d.remoteWrite()),
		port_num:        C.uint8_t(d.settings.port.number),
		pkey_index:      C.uint16_t(d.settings.pkeyIndex),
	}
	mask := C.int(C.IBV_QP_STATE | C.IBV_QP_ACCESS_FLAGS | C.IBV_QP_PORT)
	if !d.isIWARP() {
		mask |= C.IBV_QP_PKEY_INDEX
	}
	return wrap(q.modify(&attr, mask), "initialise a queue pair on %v", d.settings.port)
}

// moveToRTS makes the queue pair ready to receive and send along a path.
func (q *qp) moveToRTS(p path) error {
	attr := C.struct_ibv_qp_attr{
		qp_state:           C.IBV_QPS_RTR,
		path_mtu:           C.enum_ibv_mtu(p.mtu),
		dest_qp_num:        C.uint32_t(p.peerQP),
		pkey_index:         C.uint16_t(p.pkeyIndex), // the table may have changed since initialise
		rq_psn:             firstPSN,
		max_dest_rd_atomic: C.uint8_t(p.readsIn),
		min_rnr_timer:      minRNRTimer,
		ah_attr: C.struct_ibv_ah_attr{
			dlid:     C.uint16_t(p.peerLID),
			sl:       C.uint8_t(p.sl),
			port_num: C.uint8_t(q.device.settings.port.number),
		},
	}
	if p.global {
		attr.ah_attr.is_global = 1
		attr.ah_attr.grh = C.struct_ibv_global_route{
			dgid:          p.peerGID,
			sgid_index:    C.uint8_t(p.gidIndex),
			hop_limit:     hopLimit,
			traffic_class: C.uint8_t(p.tos),
		}
	}
	err := q.modify(&attr, C.IBV_QP_STATE|C.IBV_QP_AV|C.IBV_QP_PATH_MTU|C.IBV_QP_DEST_QPN|C.IBV_QP_RQ_PSN|
		C.IBV_QP_MAX_DEST_RD_ATOMIC|C.IBV_QP_MIN_RNR_TIMER|C.IBV_QP_PKEY_INDEX)
	if err != nil {
		return wrap(err, "no RDMA path from GID index %d to GID %v (LID %d); check that both ports are on one fabric and use one IP family",
			p.gidIndex, netip.AddrFrom16(p.peerGID).Unmap(), p.peerLID)
	}

	attr = C.struct_ibv_qp_attr{
		qp_state:      C.IBV_QPS_RTS,
		sq_psn:        firstPSN,
		timeout:       ackTimeout,
		retry_cnt:     retryCount,
		rnr_retry:     rnrRetryForever,
		max_rd_atomic: C.uint8_t(p.readsOut),
	}
	return wrap(q.modify(&attr, C.IBV_QP_STATE|C.IBV_QP_SQ_PSN|C.IBV_QP_TIMEOUT|C.IBV_QP_RETRY_CNT|C.IBV_QP_RNR_RETRY|
		C.IBV_QP_MAX_QP_RD_ATOMIC), "make the queue pair ready to send")
}

// moveToError puts the queue pair in the error state, which flushes its work.
func (q *qp) moveToError() {
	// This fails only if the queue pair or its device is gone, or has stopped by itself.
	err := q.modify(&C.struct_ibv_qp_attr{qp_state: C.IBV_QPS_ERR}, C.IBV_QP_STATE)
	if err == nil && q.shared && !q.device.isIWARP() {
		select {
		case <-q.drained:
		case <-time.After(srqDrainTimeout):
		}
	}
}

// inErrorState reports whether the queue pair is in the error state.
func (q *qp) inErrorState() bool {
	attr, init := new(C.struct_ibv_qp_attr), new(C.struct_ibv_qp_init_attr)
	err := q.whileOpen(func() error { return check(C.ibv_query_qp(q.handle, attr, C.IBV_QP_STATE, init)) })
	return err == nil && attr.qp_state == C.IBV_QPS_ERR
}
