package dapltest

import (
	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/dapltest/internal/wire"
)

// A slot names a request or receive, of which an endpoint has at most one outstanding. It is the
// work's cookie. The first slots are the command's operations; the rest are the messages around them.
type slot uint8

const (
	regionsOut slot = args.MaxOps + iota
	regionsIn
	startOut
	startIn
	finishOut
	finishIn
	readBack
	slots
)

// A conn is one data connection of a test.
type conn struct {
	number  int // among all of the test
	ep      *dapl.EP
	memory  *dapl.LMR // for messages
	data    *dapl.LMR // for buffers: memory again, or in mode P what all connections share
	buffers []buffer
	work    [slots]*dapl.Request // nil for what this side does not post; receives have Op Receive
}

const (
	// messagesSize is the room that a connection's memory has for messages, ahead of any buffers.
	messagesSize = 2*args.MaxOps*wire.RegionSize + 4*wire.SyncSize
	// messageRecvs is how many of them a connection may be waiting for.
	messageRecvs = 3
)

// messageSize returns the size of one of the messages around the operations.
func (t *test) messageSize(s slot) int {
	switch {
	case t.cmd.Mode == args.Performance:
		return wire.RegionSize
	case s != regionsOut && s != regionsIn:
		return wire.SyncSize
	case t.peer.stock:
		return args.MaxOps * wire.RegionSize
	}
	return len(t.buffers) * wire.RegionSize
}

var initiatorOps = map[args.Kind]dapl.Op{args.SendRecv: dapl.Send, args.Read: dapl.RDMARead, args.Write: dapl.RDMAWrite}

// buildRequests builds every request once, so that the test itself allocates nothing.
func (c *conn) buildRequests(t *test) {
	offset := 0
	for s := regionsOut; s <= finishIn; s++ {
		op, size := dapl.Send, t.messageSize(s)
		if s == regionsIn || s == startIn || s == finishIn {
			op = dapl.Receive
		}
		c.work[s] = &dapl.Request{Op: op, Cookie: uint64(s), Segments: []dapl.Segment{c.memory.Segment(offset, size)}}
		offset += size
	}
	key := t.peer.seed
	if c.data == c.memory {
		key = subkey(key, c.number)
	}
	for i := range c.buffers {
		b := &c.buffers[i]
		b.key = subkey(key, i)
		op := dapl.Receive
		switch {
		case b.isTarget():
			remote := c.data.Remote(b.offset)
			wire.Region{Key: remote.Key, Addr: remote.Addr}.Encode(c.message(regionsOut), i)
			continue
		case b.initiator:
			op = initiatorOps[b.op.Kind]
		}
		c.work[i] = &dapl.Request{Op: op, Cookie: uint64(i), Segments: b.segments(c.data, t.segmentSize(b.op))}
	}
}

// setRemoteAddresses sets the targets of RDMA to the regions that the peer has sent.
func (c *conn) setRemoteAddresses() {
	for i, b := range c.buffers {
		if b.initiator && b.op.Kind != args.SendRecv {
			region := wire.DecodeRegion(c.message(regionsIn), i)
			c.work[i].Remote = dapl.Remote{Key: region.Key, Addr: region.Addr}
		}
	}
}

func (c *conn) message(s slot) []byte {
	segment := c.work[s].Segments[0]
	return c.memory.Bytes()[segment.Offset:][:segment.Length]
}

func (c *conn) post(s slot) (err error) {
	if work := c.work[s]; work.Op == dapl.Receive {
		_, err = c.ep.PostRecv(dapl.Recv{Cookie: work.Cookie, Segments: work.Segments})
	} else {
		_, err = c.ep.Post(*work)
	}
	if err != nil {
		return postFailure(c.ep, err)
	}
	return nil
}

// length returns how many bytes the work in s moves.
func (c *conn) length(s slot) int {
	segments := c.work[s].Segments
	return len(segments) * segments[0].Length
}
