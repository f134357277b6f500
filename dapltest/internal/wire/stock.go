package wire

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kubedapl/kubedapl/dapltest/args"
)

const version = 6

// header starts most control messages.
type header struct{ Version, LittleEndian uint32 }

var ourHeader = header{Version: version, LittleEndian: 1}

func (h header) check() error {
	switch {
	case h.Version == version && h.LittleEndian == 0, h.Version == version<<24:
		return errors.New("the peer is big-endian, which is not supported")
	case h.Version != version:
		return fmt.Errorf("the peer speaks version %d of dapltest's protocol, not %d; check that the port belongs to a dapltest of uDAPL 2",
			h.Version, version)
	}
	return nil
}

type clientInfo struct {
	Header            header
	Test, Connections uint32
}

type serverInfo struct {
	Header    header
	FirstPort uint32
}

// EncodeStock returns the answer to a stock client. That cannot be told why it is refused, so a
// refusal has a version that makes it give up.
func (r Reply) EncodeStock() []byte {
	info := serverInfo{ourHeader, r.FirstPort}
	if r.Refusal != nil {
		info.Header.Version = 0
	}
	message := make([]byte, ControlSize)
	put(message, info)
	return message
}

// DecodeStockReply reads a message of [ControlSize] bytes.
func DecodeStockReply(message []byte) (Reply, error) {
	info := get[serverInfo](message)
	return Reply{FirstPort: info.FirstPort}, info.Header.check()
}

// Each value's index is its number on the wire.
var (
	modes = []args.Mode{1: args.Transaction, 2: args.Performance, 4: args.Quit}
	kinds = []args.Kind{args.Read, args.Write, args.SendRecv}
	qoses = []args.QoS{0: args.BestEffort, 1: args.HighThroughput, 2: args.LowLatency, 4: args.Economy, 8: args.Premium}
)

func numberOf[T comparable](values []T, value T) uint32 { return uint32(slices.Index(values, value)) }

func valueOf[T any](values []T, number uint32) (value T) {
	if int64(number) < int64(len(values)) {
		value = values[number]
	}
	return value
}

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

type name [args.MaxName + 1]byte

func nameOf(s string) (n name) {
	copy(n[:args.MaxName], s)
	return n
}

type quitCommand struct {
	Server, IA name
	Debug, QoS uint32
	Port       uint64
}

type performanceCommand struct {
	Header                                 header
	Server, IA                             name
	QoS, Debug, Poll, Iterations, Pipeline uint32
	Kind, Size, Segments, RSP              uint32
	Port                                   uint64
}

// EncodeStockRequest returns the two messages with which a client asks a stock server for a test.
// A performance test has one connection there.
func EncodeStockRequest(c args.Command) (info, command []byte) {
	info, command = make([]byte, ControlSize), make([]byte, ControlSize)
	put(info, clientInfo{ourHeader, numberOf(modes, c.Mode), uint32(c.Connections())})
	switch c.Mode {
	case args.Transaction:
		put(command, encodeTransaction(c))
	case args.Performance:
		put(command, encodePerformance(c))
	default:
		put(command, quitCommand{nameOf(c.Server), nameOf(c.IA), flag(c.Debug), numberOf(qoses, c.QoS), uint64(c.Port)})
	}
	return info, command
}

// DecodeStockRequest reads two messages of [ControlSize] bytes, leaving out what concerns only the
// client. The caller still has to check the command's limits.
func DecodeStockRequest(info, command []byte) (args.Command, error) {
	client := get[clientInfo](info)
	if err := client.Header.check(); err != nil {
		return args.Command{}, err
	}
	switch valueOf(modes, client.Test) {
	case args.Transaction:
		return get[transactionCommand](command).decode()
	case args.Performance:
		return get[performanceCommand](command).decode()
	case args.Quit:
		return args.New(args.Quit), nil
	}
	return args.Command{}, fmt.Errorf("the client asks for test type %d, which does not exist", client.Test)
}

func encodePerformance(c args.Command) performanceCommand {
	op, pipeline := c.Ops[0], uint32(c.Pipeline)
	if pipeline == 0 {
		pipeline = math.MaxUint32
	}
	return performanceCommand{
		Header: ourHeader, Server: nameOf(c.Server), IA: nameOf(c.IA), Port: uint64(c.Port),
		QoS: numberOf(qoses, c.QoS), Debug: flag(c.Debug), Poll: flag(c.Poll),
		Iterations: uint32(c.Iterations), Pipeline: pipeline,
		Kind: numberOf(kinds, op.Kind), Size: uint32(op.Size), Segments: uint32(op.Segments),
	}
}

func (p performanceCommand) decode() (args.Command, error) {
	c := args.New(args.Performance)
	c.Iterations, c.Poll = int(p.Iterations), p.Poll != 0
	if p.Pipeline != math.MaxUint32 {
		c.Pipeline = int(p.Pipeline)
	}
	op, err := operation{Kind: p.Kind, Size: p.Size, Segments: p.Segments}.decode()
	c.Ops = []args.Op{op}
	return c, err
}
