package cabi

// #include "cabi.h"
import "C"

import (
	"math"
	"strconv"
	"strings"

	"github.com/kubedapl/kubedapl/dapl"
)

const (
	providerName = "kubedapl"
	// nominalMTU is not the port's. The attribute limits datagrams, which are not
	// offered, but dtestsrq also takes its default message size from it.
	nominalMTU = "1024"
)

//export daplgo_ia_query
func daplgo_ia_query(h C.uintptr_t, async *C.uintptr_t, adapter *C.DAT_IA_ATTR, provider *C.DAT_PROVIDER_ATTR) C.DAT_RETURN {
	return with(h, func(a *ia) error {
		store(async, a.handleOf(a.AsyncEVD()))
		if adapter != nil {
			store(adapter, adapterAttributes(a.Attributes()))
			storePointer(&adapter.ia_address_ptr, a.allocations.cAddress(a.Attributes().Addr))
		}
		if provider != nil {
			named := namedAttributes(a.Attributes())
			store(provider, providerAttributes(a.Attributes(), &a.adapter.info))
			provider.num_provider_specific_attr = count(len(named))
			storePointer(&provider.provider_specific_attr, a.allocations.cNamedAttributes(named))
		}
		return nil
	})
}

func hasExtensions(at dapl.Attributes) bool { return at.Immediate || at.Atomics }

func adapterAttributes(at dapl.Attributes) C.DAT_IA_ATTR {
	out := C.DAT_IA_ATTR{
		adapter_name:                        name(at.Device),
		vendor_name:                         name(providerName),
		max_eps:                             count(at.MaxEPs),
		max_dto_per_ep:                      count(min(at.MaxRequests, at.MaxRecvs)),
		max_rdma_read_per_ep_in:             count(at.MaxReadsIn),
		max_rdma_read_per_ep_out:            count(at.MaxReadsOut),
		max_evds:                            count(at.MaxEVDs),
		max_evd_qlen:                        count(at.MaxEVDLength),
		max_iov_segments_per_dto:            count(at.MaxSegments),
		max_lmrs:                            count(at.MaxLMRs),
		max_lmr_block_size:                  length(at.MaxLMRSize),
		max_lmr_virtual_address:             math.MaxUint64,
		max_pzs:                             count(at.MaxPZs),
		max_message_size:                    length(at.MaxMessageSize),
		max_rdma_size:                       length(at.MaxMessageSize),
		max_rmr_target_address:              math.MaxUint64,
		max_srqs:                            count(at.MaxSRQs),
		max_recv_per_srq:                    count(at.MaxSRQRecvs),
		max_iov_segments_per_rdma_read:      count(at.MaxSegments), // reads beyond the device's limit are split
		max_iov_segments_per_rdma_write:     count(at.MaxSegments),
		max_rdma_read_in:                    count(at.MaxReadsIn),
		max_rdma_read_out:                   count(at.MaxReadsOut),
		max_rdma_read_per_ep_in_guaranteed:  C.DAT_TRUE,
		max_rdma_read_per_ep_out_guaranteed: C.DAT_TRUE,
	}
	if at.MaxSRQs > 0 {
		out.max_ep_per_srq = out.max_eps
	}
	if hasExtensions(at) {
		out.extension_supported, out.extension_version = C.DAT_EXTENSION_IB, C.DAT_IB_EXTENSION_VERSION
	}
	return out
}

func providerAttributes(at dapl.Attributes, info *C.DAT_PROVIDER_INFO) C.DAT_PROVIDER_ATTR {
	out := C.DAT_PROVIDER_ATTR{
		provider_name:          name(providerName),
		provider_version_major: C.DAT_VERSION_MAJOR,
		provider_version_minor: C.DAT_VERSION_MINOR,
		// The registry finds the entry to close by these three.
		dapl_version_major: info.dapl_version_major,
		dapl_version_minor: info.dapl_version_minor,
		is_thread_safe:     info.is_thread_safe,

		lmr_mem_types_supported:      C.DAT_MEM_TYPE_VIRTUAL | C.DAT_MEM_TYPE_LMR,
		iov_ownership_on_return:      C.DAT_IOV_CONSUMER,
		dat_qos_supported:            C.DAT_QOS_BEST_EFFORT,
		completion_flags_supported:   C.DAT_COMPLETION_FLAGS(honouredFlags),
		max_private_data_size:        count(min(at.MaxConnectData, at.MaxAcceptData)),
		ep_creator:                   C.DAT_PSP_CREATES_EP_NEVER,
		pz_support:                   C.DAT_PZ_UNIQUE,
		optimal_buffer_alignment:     C.DAT_OPTIMAL_ALIGNMENT,
		srq_supported:                boolean(at.MaxSRQs > 0),
		ep_recv_info_supported:       1,
		rdma_write_for_rdma_read_req: boolean(at.Transport == "iwarp"),
	}
	// Any streams share an EVD but the last, asynchronous events, which reach only the IA's own.
	merging := &out.evd_stream_merging_supported
	async := len(merging) - 1
	for i := range merging {
		for j := range merging[i] {
			merging[i][j] = boolean((i == async) == (j == async))
		}
	}
	return out
}

type namedAttribute struct{ name, value string }

// namedAttributes uses the stock providers' names, which programs search for.
func namedAttributes(at dapl.Attributes) []namedAttribute {
	truth := func(b bool) string { return strings.ToUpper(strconv.FormatBool(b)) }
	return []namedAttribute{
		{"DAT_IB_PROVIDER_NAME", providerName},
		{"DAT_IB_DEVICE_NAME", at.Device},
		{"DAT_IB_PORT_NUMBER", strconv.Itoa(at.Port)},
		{"DAT_IB_TRANSPORT_MTU", nominalMTU},
		{"DAT_IB_RDMA_READ", truth(true)},
		{"DAT_EXTENSION_INTERFACE", truth(hasExtensions(at))},
		{C.DAT_IB_ATTR_FETCH_AND_ADD, truth(at.Atomics)},
		{C.DAT_IB_ATTR_CMP_AND_SWAP, truth(at.Atomics)},
		{C.DAT_IB_ATTR_IMMED_DATA, truth(at.Immediate)},
	}
}

// cNamedAttributes returns an array of DAT_NAMED_ATTR, each of which is two pointers.
func (m *cAllocations) cNamedAttributes(attributes []namedAttribute) handle {
	var array []byte
	for _, a := range attributes {
		pair := [2]handle{m.cString(a.name), m.cString(a.value)}
		array = append(array, bytesOf(&pair)...)
	}
	return m.cBytes(array)
}
