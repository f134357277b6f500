// Package counter lists the error counters of RDMA ports, by the names that their drivers give them.
package counter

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

// KindOf returns the kind of a file in a port's counters/ or hw_counters/, or in its netdev's statistics/.
func KindOf(name string) Kind { return kinds[name] }

var kinds = map[string]Kind{
	// InfiniBand's own
	"symbol_error":                    Physical,
	"link_downed":                     Physical,
	"link_error_recovery":             Physical,
	"local_link_integrity_errors":     Physical,
	"port_rcv_errors":                 Physical,
	"port_rcv_remote_physical_errors": Discard,
	"port_rcv_switch_relay_errors":    Discard,
	"port_rcv_constraint_errors":      Discard,
	"port_xmit_constraint_errors":     Discard,
	"port_xmit_discards":              Discard,
	"excessive_buffer_overrun_errors": Discard,
	"VL15_dropped":                    Discard,
	// netdev
	"rx_crc_errors": Physical,
	// mlx5
	"req_transport_retries_exceeded": Loss,
	"packet_seq_err":                 Loss,
	"local_ack_timeout_err":          Loss,
	// mlx4
	"sq_num_to":  Loss,
	"rq_num_oos": Loss,
	// bnxt_re
	"max_retry_exceeded": Loss,
	// rxe
	"completer_retry_err": Loss,
	"rcvd_seq_err":        Loss,
}
