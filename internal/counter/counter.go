// Package counter lists the error counters of RDMA ports, by the names that their drivers give them.
package counter

import (
	"iter"
	"maps"
	"math"
)

// A Kind is what a rise in a counter shows.
type Kind int

// The kinds.
const (
	// None is the kind of any counter that shows no trouble, such as one of traffic or of routine flushes.
	None Kind = iota
	// Loss is packets that were lost and sent again. It rises at both ends, wherever the loss was.
	Loss
	// Physical is damaged frames or a link that has dropped. It concerns this port's own cable.
	Physical
	// Discard is packets that the port threw away, as for lack of buffers or a wrong partition.
	Discard
)

// KindOf returns the kind of a file in a port's counters/ or hw_counters/, or of its netdev.
func KindOf(name string) Kind {
	if c, ok := standard[name]; ok {
		return c.kind
	}
	return others[name]
}

// Standard yields the names of InfiniBand's own error counters, which are in a port's counters/.
func Standard() iter.Seq[string] { return maps.Keys(standard) }

// OfKind yields the names of a kind's counters, in no order.
func OfKind(kind Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, names := range []iter.Seq[string]{Standard(), maps.Keys(others)} {
			for name := range names {
				if KindOf(name) == kind && !yield(name) {
					return
				}
			}
		}
	}
}

// CarrierDrops is the file in a netdev's directory that counts how often its link went down.
const CarrierDrops = "carrier_down_count"

// CountsDrops reports whether a counter counts the times that the link went down.
func CountsDrops(name string) bool { return name == "link_downed" || name == CarrierDrops }

// BlamesLink reports whether a rise within some ten seconds is more than a sound link shows.
func BlamesLink(name string, rise uint64) bool {
	limit, ok := linkLimits[name]
	return ok && rise >= limit
}

// JudgesLink reports whether [CountsDrops] or [BlamesLink] can hold for a counter.
func JudgesLink(name string) bool { return CountsDrops(name) || linkLimits[name] > 0 }

// linkLimits leaves out port_rcv_errors, which also rises for a fault elsewhere in the fabric.
var linkLimits = map[string]uint64{
	"symbol_error":                10,
	"link_error_recovery":         1,
	"local_link_integrity_errors": 1,
	"rx_crc_errors":               10,
}

// Saturated reports whether a file in counters/ has stuck at its maximum, and so can show no increase.
func Saturated(name string, value uint64) bool {
	bits := 32 // the traffic counters of older adapters
	if c, ok := standard[name]; ok {
		bits = c.bits
	}
	return value == 1<<bits-1 || value == math.MaxUint64
}

var standard = map[string]struct {
	kind Kind
	bits int
}{
	"symbol_error":                    {Physical, 16},
	"link_downed":                     {Physical, 8},
	"link_error_recovery":             {Physical, 8},
	"local_link_integrity_errors":     {Physical, 4},
	"port_rcv_errors":                 {Physical, 16},
	"port_rcv_remote_physical_errors": {Discard, 16},
	"port_rcv_switch_relay_errors":    {Discard, 16},
	"port_rcv_constraint_errors":      {Discard, 8},
	"port_xmit_constraint_errors":     {Discard, 8},
	"port_xmit_discards":              {Discard, 16},
	"excessive_buffer_overrun_errors": {Discard, 4},
	"VL15_dropped":                    {Discard, 16},
}

// others leaves out what also rises on a healthy fabric: flushes, receiver-not-ready waits, congestion
// notices, and the errors of a program's own requests. qedr and siw have no counters of their own.
// A wrong invariant CRC is a Discard, since any device on the path may have caused it.
var others = map[string]Kind{
	// netdev
	"rx_crc_errors": Physical,
	CarrierDrops:    Physical,

	// mlx5
	"req_transport_retries_exceeded": Loss,
	"packet_seq_err":                 Loss,
	"implied_nak_seq_err":            Loss,
	"local_ack_timeout_err":          Loss,
	"out_of_sequence":                Loss,
	"duplicate_request":              Loss, // also rxe
	"roce_adp_retrans":               Loss,
	"rx_icrc_encapsulated":           Discard,

	// mlx4
	"sq_num_to":   Loss,
	"sq_num_tree": Loss,
	"sq_num_oos":  Loss,
	"rq_num_oos":  Loss,
	"rq_num_dup":  Loss,

	// bnxt_re
	"max_retry_exceeded": Loss,
	"to_retransmits":     Loss,
	"seq_err_naks_rcvd":  Loss,
	"missing_resp":       Loss,
	"dup_req":            Loss,
	"oos_drop_count":     Loss,
	"rx_roce_errors":     Discard,
	"rx_roce_discards":   Discard,

	// irdma
	"tcpRetransSegs":             Loss,
	"RetransSegs":                Loss, // the same, in newer kernels
	"RTO":                        Loss,
	"Nak Sequence Error":         Loss,
	"Nak Sequence Error Implied": Loss,
	"CRC errors":                 Discard,
	"ip4InDiscards":              Discard,
	"ip6InDiscards":              Discard,
	"ip4InTruncatedPkts":         Discard,
	"ip6InTruncatedPkts":         Discard,

	// cxgb4, for the whole adapter
	"ip4RetransSegs": Loss,
	"ip6RetransSegs": Loss,

	// erdma. Alibaba Cloud's own driver puts hw_ before each name.
	"disable_drop_cnt":         Discard,
	"bps_limit_drop_cnt":       Discard,
	"pps_limit_drop_cnt":       Discard,
	"rx_disable_drop_cnt":      Discard,
	"rx_bps_limit_drop_cnt":    Discard,
	"rx_pps_limit_drop_cnt":    Discard,
	"hw_disable_drop_cnt":      Discard,
	"hw_bps_limit_drop_cnt":    Discard,
	"hw_pps_limit_drop_cnt":    Discard,
	"hw_rx_disable_drop_cnt":   Discard,
	"hw_rx_bps_limit_drop_cnt": Discard,
	"hw_rx_pps_limit_drop_cnt": Discard,

	// ionic
	"req_tx_retry_excd_err":    Loss,
	"req_rx_pkt_seq_err":       Loss,
	"req_rx_impl_nak_seq_err":  Loss,
	"resp_rx_dup_request":      Loss,
	"resp_rx_outouf_seq":       Loss, // so spelt
	"resp_tx_pkt_seq_err":      Loss,
	"tx_rdma_retx_pkts":        Loss,
	"tx_rdma_ack_timeout":      Loss,
	"rx_rdma_mtu_discard_pkts": Discard,

	// rxe
	"completer_retry_err": Loss,
	"retry_exceeded_err":  Loss,
	"rcvd_seq_err":        Loss,
	"out_of_seq_request":  Loss,
}
