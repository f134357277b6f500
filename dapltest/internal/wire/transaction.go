package wire

import (
	"fmt"

	"github.com/kubedapl/kubedapl/dapltest/args"
)

type transactionCommand struct {
	Header                          header
	Server                          name
	Iterations, Threads, Endpoints  uint32
	CNO, RSP, Debug, Validate, Poll uint32
	Port                            uint64
	IA                              name
	QoS, Count                      uint32
	Ops                             [args.MaxOps]operation
}

type operation struct {
	ByServer, Kind, Segments, Size, Paired uint32
}

func encodeTransaction(c args.Command) transactionCommand {
	ops := c.AllOps()
	t := transactionCommand{
		Header: ourHeader, Server: nameOf(c.Server), IA: nameOf(c.IA), Port: uint64(c.Port),
		Iterations: uint32(c.Iterations), Threads: uint32(c.Threads), Endpoints: uint32(c.Endpoints),
		RSP: flag(c.RSP), Debug: flag(c.Debug), Validate: flag(c.Validate), Poll: flag(c.Poll),
		QoS: numberOf(qoses, c.QoS), Count: uint32(len(ops)),
	}
	for i, op := range ops {
		t.Ops[i] = operation{flag(op.ByServer), numberOf(kinds, op.Kind), uint32(op.Segments), uint32(op.Size), flag(op.Paired)}
	}
	return t
}

func (t transactionCommand) decode() (args.Command, error) {
	c := args.New(args.Transaction)
	c.Iterations, c.Threads, c.Endpoints = int(t.Iterations), int(t.Threads), int(t.Endpoints)
	c.RSP, c.Validate, c.Poll = t.RSP != 0, t.Validate != 0, t.Poll != 0
	added := len(c.AllOps())
	if int(t.Count) < added || t.Count > args.MaxOps {
		return c, fmt.Errorf("the command has %d operations, outside %d to %d", t.Count, added, args.MaxOps)
	}
	for _, o := range t.Ops[:int(t.Count)-added] {
		op, err := o.decode()
		if err != nil {
			return c, err
		}
		c.Ops = append(c.Ops, op)
	}
	return c, nil
}

func (o operation) decode() (args.Op, error) {
	op := args.Op{
		ByServer: o.ByServer != 0, Kind: valueOf(kinds, o.Kind),
		Size: int(o.Size), Segments: int(o.Segments), Paired: o.Paired != 0,
	}
	if op.Kind == "" {
		return op, fmt.Errorf("the command has a transfer of type %d, which does not exist", o.Kind)
	}
	return op, nil
}

// A Region tells the initiator of an RDMA operation where its target is.
type Region struct {
	Key  uint32
	Addr uint64
}

// RegionSize is the size of an encoded [Region]. A transaction test exchanges tables of them,
// indexed by operation, with [args.MaxOps] entries for a stock peer; a performance test sends one.
const RegionSize = 12

// Encode writes entry i of table.
func (r Region) Encode(table []byte, i int) { put(table[i*RegionSize:], r) }

// DecodeRegion reads entry i of table.
func DecodeRegion(table []byte, i int) Region { return get[Region](table[i*RegionSize:]) }
