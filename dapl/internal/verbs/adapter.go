package verbs

/*
#include <infiniband/verbs.h>
#include <rdma/siw-abi.h>

// ibv_query_port is a macro.
static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	return ibv_query_port(context, port, attr);
}
*/
import "C"

import (
	"encoding/binary"
	"errors"
	"math"
	"syscall"
	"unsafe"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// An adapter is an open RDMA device. Each IA opens its own, to get its own events.
type adapter struct {
	name          string
	context       *C.struct_ibv_context
	attr          C.struct_ibv_device_attr
	ports         []port
	placeholderCQ *C.struct_ibv_cq // see avoidInvalidOffset
}

// openAdapters opens the named device or, without a name, all that will open.
func openAdapters(name string) ([]*adapter, error) {
	var count C.int
	devices, errno := C.ibv_get_device_list(&count)
	if count == 0 && (errors.Is(errno, syscall.EMFILE) || errors.Is(errno, syscall.ENFILE)) {
		if devices != nil {
			C.ibv_free_device_list(devices)
		}
		return nil, wrap(errno, "list the RDMA devices")
	}
	if devices == nil {
		return nil, localHost.explainNoDevices()
	}
	defer C.ibv_free_device_list(devices)

	var adapters []*adapter
	var failure error
	for _, device := range unsafe.Slice(devices, count) {
		if name != "" && name != C.GoString(C.ibv_get_device_name(device)) {
			continue
		}
		if a, err := openAdapter(device); err != nil {
			failure = err
		} else {
			adapters = append(adapters, a)
		}
	}
	switch {
	case len(adapters) > 0:
		return adapters, nil
	case failure != nil:
		return nil, failure
	case name != "":
		return nil, localHost.explainUnlisted(name)
	default:
		return nil, localHost.explainNoDevices()
	}
}

func openAdapter(device *C.struct_ibv_device) (*adapter, error) {
	a := &adapter{name: C.GoString(C.ibv_get_device_name(device))}
	if device.transport_type != C.IBV_TRANSPORT_IB && device.transport_type != C.IBV_TRANSPORT_IWARP {
		return nil, problem(topicDriver, errors.ErrUnsupported, "%s has no reliable connections, which DAT needs", a.name).
			remedy("use an InfiniBand, RoCE or iWARP port")
	}
	var err error
	a.context, err = create(func() (*C.struct_ibv_context, error) {
		context, err := C.ibv_open_device(device)
		return context, err
	})
	if err != nil {
		return nil, openError(a.name, err)
	}
	if err := check(C.ibv_query_device(a.context, &a.attr)); err != nil {
		a.close()
		return nil, wrap(err, "query %s", a.name)
	}
	for number := 1; number <= int(a.attr.phys_port_cnt); number++ {
		// One port that cannot be queried must not hide the others.
		if attr, err := a.queryPort(number); err == nil {
			a.ports = append(a.ports, a.snapshot(number, attr))
		}
	}
	return a, nil
}

func openError(device string, err error) error {
	switch {
	case errors.Is(err, syscall.EPERM), errors.Is(err, syscall.EACCES):
		return problem(topicNode, err, "/dev/infiniband/%s of %s may not be opened (%v)", localHost.uverbs(device), device, err).
			remedy(grantRemedy + " as devices of mode 0666; a hostPath volume is not enough")
	case errors.Is(err, syscall.EINVAL), errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.EPROTONOSUPPORT):
		return problem(topicDriver, transport.ErrNoDriver, "the libibverbs driver for %s disagrees with %s (%v)", device, localHost.kernelDriver(device), err).
			remedy("put the library that matches the host's kernel driver in the image")
	default:
		return pinError("open "+device, err)
	}
}

func (a *adapter) close() {
	if a.placeholderCQ != nil {
		C.ibv_destroy_cq(a.placeholderCQ)
	}
	C.ibv_close_device(a.context)
}

func (a *adapter) queryPort(number int) (*C.struct_ibv_port_attr, error) {
	attr := new(C.struct_ibv_port_attr)
	return attr, wrap(check(C.query_port(a.context, C.uint8_t(number), attr)), "query %s port %d", a.name, number)
}

func (a *adapter) snapshot(number int, attr *C.struct_ibv_port_attr) port {
	p := port{
		device:    a.name,
		number:    number,
		transport: infiniBand,
		state:     portState(attr.state),
		lid:       uint16(attr.lid),
		mtu:       mtu(attr.active_mtu),
		needsGRH:  attr.flags&C.IBV_QPF_GRH_REQUIRED != 0,
	}
	if a.context.device.transport_type == C.IBV_TRANSPORT_IWARP {
		p.transport = iWARP
	} else if attr.link_layer == C.IBV_LINK_LAYER_ETHERNET {
		p.transport = roce
	}

	var entry C.struct_ibv_gid_entry
	for i := range int(attr.gid_tbl_len) {
		if C.ibv_query_gid_ex(a.context, C.uint32_t(number), C.uint32_t(i), &entry, 0) != 0 {
			continue // a hole, or another namespace's
		}
		g := gid{index: i, value: entry.gid, roceV2: entry.gid_type == C.IBV_GID_TYPE_ROCE_V2, ifindex: int(entry.ndev_ifindex)}
		if p.transport == iWARP || !g.unused() {
			p.gids = append(p.gids, g)
		}
	}
	p.pkeys = make([]uint16, attr.pkey_tbl_len)
	for i := range p.pkeys {
		var pkey C.__be16
		if C.ibv_query_pkey(a.context, C.uint8_t(number), C.int(i), &pkey) == 0 {
			p.pkeys[i] = hostOrder(pkey)
		}
	}
	return p
}

func hostOrder(v C.__be16) uint16 {
	return binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, uint16(v)))
}

// limits reports what the adapter can do on a port, except for private data.
func (a *adapter) limits(p port) (transport.Limits, error) {
	attr, err := a.queryPort(p.number)
	if err != nil {
		return transport.Limits{}, err
	}
	return transport.Limits{
		QPs:          int(a.attr.max_qp),
		CQs:          int(a.attr.max_cq),
		PDs:          int(a.attr.max_pd),
		MRs:          int(a.attr.max_mr),
		SRQs:         int(a.attr.max_srq),
		CQDepth:      int(a.attr.max_cqe),
		QueueDepth:   int(a.attr.max_qp_wr),
		SRQDepth:     int(a.attr.max_srq_wr),
		Segments:     int(a.attr.max_sge),
		ReadSegments: max(1, int(min(a.attr.max_sge_rd, a.attr.max_sge))),
		ReadsIn:      int(readDepth(int(a.attr.max_qp_rd_atom))),
		ReadsOut:     int(readDepth(int(a.attr.max_qp_init_rd_atom))),
		MessageSize:  min(int64(attr.max_msg_sz), math.MaxInt32),
		RegionSize:   int64(min(a.attr.max_mr_size, math.MaxInt64)),
		Immediate:    p.transport != iWARP,
		Atomics:      p.transport != iWARP && a.attr.atomic_cap != C.IBV_ATOMIC_NONE,
	}, nil
}

// isSIW recognises the kernel's software iWARP, whatever the device is called.
func (a *adapter) isSIW() bool {
	const siwVendor = 0x626d74
	return a.attr.vendor_id == siwVendor
}

// avoidInvalidOffset uses up the first offsets at which siw maps queues. siw's library mistakes one
// of them for an error, so a queue that got that offset could never be created.
func (a *adapter) avoidInvalidOffset() (err error) {
	const depth = C.SIW_INVAL_UOBJ_KEY/C.sizeof_struct_siw_cqe + 1
	a.placeholderCQ, err = create(func() (*C.struct_ibv_cq, error) {
		placeholderCQ, err := C.ibv_create_cq(a.context, depth, nil, nil, 0)
		return placeholderCQ, err
	})
	return wrap(err, "make a completion queue on %s", a.name)
}
