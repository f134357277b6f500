package verbs

/*
#include <rdma/rdma_cma.h>

// These join the private data to its parameters, as Go may not store its own pointers in C's structs.
static int connect_with(struct rdma_cm_id *id, struct rdma_conn_param param, void *data, int fd)
{
	struct rdma_event_channel *shared = id->channel, own = {.fd = fd};
	int result;

	param.private_data = data;
	if (fd == shared->fd)
		return rdma_connect(id, &param);
	id->channel = &own;
	result = rdma_connect(id, &param);
	id->channel = shared;
	return result;
}

static int accept_with(struct rdma_cm_id *id, struct rdma_conn_param param, void *data)
{
	param.private_data = data;
	return rdma_accept(id, &param);
}
*/
import "C"

import (
	"context"
	"encoding/binary"
	"net/netip"
	"syscall"
	"time"
	"unsafe"
)

// backlog is the most requests that rdma_cm queues by default.
const backlog = 1024

// A cmID is an rdma_cm identifier: a listener or one end of a connection. The
// queue pair stays outside it, since DAT makes that first.
type cmID struct {
	cm     *rdmaCM
	handle *C.struct_rdma_cm_id
}

// A sockaddr is a struct sockaddr_in or sockaddr_in6.
type sockaddr [syscall.SizeofSockaddrInet6]byte

func newSockaddr(at netip.AddrPort) *C.struct_sockaddr {
	s := new(sockaddr)
	family, offset := uint16(syscall.AF_INET6), 8
	if at.Addr().Is4() {
		family, offset = syscall.AF_INET, 4
	}
	binary.NativeEndian.PutUint16(s[:], family)
	binary.BigEndian.PutUint16(s[2:], at.Port())
	copy(s[offset:], at.Addr().AsSlice())
	return (*C.struct_sockaddr)(unsafe.Pointer(s))
}

func (id cmID) peer() netip.AddrPort {
	s := (*sockaddr)(unsafe.Pointer(C.rdma_get_peer_addr(id.handle)))
	addr := netip.AddrFrom16([16]byte(s[8:])).Unmap()
	if binary.NativeEndian.Uint16(s[:]) == syscall.AF_INET {
		addr = netip.AddrFrom4([4]byte(s[4:]))
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(s[2:]))
}

func (id cmID) localPort() uint16 { return hostOrder(C.rdma_get_src_port(id.handle)) }

// boundTo returns the port that the kernel chose for the bound address.
func (id cmID) boundTo() (device string, port int) {
	if id.handle.verbs == nil {
		return "", 0
	}
	return C.GoString(C.ibv_get_device_name(id.handle.verbs.device)), int(id.handle.port_num)
}

// cmError is the error of a librdmacm call, which sets errno only if it fails.
func cmError(result C.int, errno error) error {
	if result == 0 {
		return nil
	}
	return errno
}

// bind ties the identifier to the device's address and type of service.
func (id cmID) bind(port uint16) error {
	p := id.cm.device.settings
	if p.tos != nil {
		if result, err := C.rdma_set_option(id.handle, C.RDMA_OPTION_ID, C.RDMA_OPTION_ID_TOS, unsafe.Pointer(p.tos), 1); result != 0 {
			return wrap(err, "set tos=%d", *p.tos)
		}
	}
	result, err := C.rdma_bind_addr(id.handle, newSockaddr(netip.AddrPortFrom(p.addr, port)))
	return cmError(result, err)
}

func (id cmID) listen() error {
	result, err := C.rdma_listen(id.handle, backlog)
	return cmError(result, err)
}

func (id cmID) resolveAddr(to netip.AddrPort, timeout time.Duration) error {
	from := netip.AddrPortFrom(id.cm.device.settings.addr, id.localPort())
	result, err := C.rdma_resolve_addr(id.handle, newSockaddr(from), newSockaddr(to), C.int(timeout.Milliseconds()))
	return cmError(result, err)
}

func (id cmID) resolveRoute(timeout time.Duration) error {
	result, err := C.rdma_resolve_route(id.handle, C.int(timeout.Milliseconds()))
	return cmError(result, err)
}

// moveToRTS moves q through INIT and RTR to RTS, with the attributes that rdma_cm worked out.
func (id cmID) moveToRTS(q *qp, readsIn, readsOut uint8) error {
	for _, state := range []C.enum_ibv_qp_state{C.IBV_QPS_INIT, C.IBV_QPS_RTR, C.IBV_QPS_RTS} {
		attr := C.struct_ibv_qp_attr{qp_state: state}
		var mask C.int
		if result, err := C.rdma_init_qp_attr(id.handle, &attr, &mask); result != 0 {
			return wrap(err, "get the queue pair's attributes")
		}
		attr.max_dest_rd_atomic, attr.max_rd_atomic = C.uint8_t(readsIn), C.uint8_t(readsOut)
		if sl := q.device.settings.sl; sl != nil {
			attr.ah_attr.sl = C.uint8_t(*sl)
		}
		if mask&C.IBV_QP_MIN_RNR_TIMER != 0 {
			// rdma_cm's RNR timer of 655 ms would stall a sender that is just ahead of its receiver.
			attr.min_rnr_timer = minRNRTimer
		}
		if err := q.modify(&attr, mask); err != nil {
			return wrap(err, "make the queue pair ready")
		}
	}
	return nil
}

func connParam(q *qp, readsIn, readsOut uint8, data []byte) C.struct_rdma_conn_param {
	param := C.struct_rdma_conn_param{
		private_data_len:    C.uint8_t(len(data)),
		responder_resources: C.uint8_t(readsIn),
		initiator_depth:     C.uint8_t(readsOut),
		flow_control:        1,
		retry_count:         retryCount,
		rnr_retry_count:     rnrRetryForever,
		qp_num:              C.uint32_t(q.number),
	}
	if q.shared {
		param.srq = 1
	}
	return param
}

// connect sends the request.
func (id cmID) connect(ctx context.Context, q *qp, data []byte) error {
	through := func(fd int) error {
		return q.whileOpen(func() error {
			result, err := C.connect_with(id.handle, connParam(q, q.readsIn, q.readsOut, data), unsafe.Pointer(unsafe.SliceData(data)), C.int(fd))
			return cmError(result, err)
		})
	}
	channel := int(id.cm.channel.fd)
	if id.cm.device.siw { // it blocks while TCP connects: for two minutes, if packets are dropped
		return interruptibly(ctx, channel, through)
	}
	return through(channel)
}

func (id cmID) accept(q *qp, readsIn, readsOut uint8, data []byte) error {
	return q.whileOpen(func() error {
		result, err := C.accept_with(id.handle, connParam(q, readsIn, readsOut, data), unsafe.Pointer(unsafe.SliceData(data)))
		return cmError(result, err)
	})
}

// confirm completes InfiniBand's three-way handshake.
func (id cmID) confirm() error {
	result, err := C.rdma_establish(id.handle)
	return cmError(result, err)
}

func (id cmID) reject(data []byte) error {
	result, err := C.rdma_reject(id.handle, unsafe.Pointer(unsafe.SliceData(data)), C.uint8_t(len(data)))
	return cmError(result, err)
}

// disconnect fails only if the connection is already gone.
func (id cmID) disconnect() { C.rdma_disconnect(id.handle) }

// destroy frees the identifier; the kernel tells a peer that still waits.
func (id cmID) destroy() {
	id.cm.route(id, nil)
	C.rdma_destroy_id(id.handle)
}
