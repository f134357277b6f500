package iwarp

import (
	"sort"

	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

const (
	// batchBytes ends a batch while what its CRCs read is still in cache.
	batchBytes  = 192 << 10
	batchFrames = 256
	// copyBelow is the size under which a copy is cheaper than another iovec.
	copyBelow = 512
)

var batches = make(freeList[batch], 16)

// A batch is the frames of one system call. Headers and small payloads lie in
// its arena; large payloads stay in their regions, which it holds until reset.
type batch struct {
	pieces [][]byte
	frames []frameEnd
	held   []*region
	size   int

	used   int  // of arena
	inline bool // the last piece ends at arena[used]
	arena  [batchBytes + wire.MaxFrameSize]byte
}

type frameEnd struct {
	end   int    // in the batch
	after cursor // of the sender, once the frame is on its way
}

func (b *batch) reset() {
	for _, r := range b.held {
		r.release()
	}
	clear(b.held)
	clear(b.pieces)
	b.pieces, b.frames, b.held = b.pieces[:0], b.frames[:0], b.held[:0]
	b.size, b.used, b.inline = 0, 0, false
}

func (b *batch) hasRoom() bool {
	const piecesInFrame = maxSegments + 2
	return b.size < batchBytes && len(b.frames) < batchFrames && len(b.pieces)+piecesInFrame <= maxPieces
}

// spare is an empty slice to append to and then pass to keep.
func (b *batch) spare() []byte { return b.arena[b.used:b.used] }

func (b *batch) keep(p []byte) []byte {
	if b.inline {
		last := &b.pieces[len(b.pieces)-1]
		*last = (*last)[:len(*last)+len(p)]
	} else {
		b.pieces = append(b.pieces, p)
	}
	b.used, b.size, b.inline = b.used+len(p), b.size+len(p), true
	return p
}

// addFrame adds a frame whose payload is not in registered memory.
func (b *batch) addFrame(h wire.Header, payload []byte, crc bool) {
	b.keep(wire.AppendFrame(b.spare(), h, payload, crc))
}

// A source is a range of a scatter list that becomes one payload.
type source struct {
	list   []transport.Segment
	offset uint32
	need   transport.Access
	// volatile memory may change while it is sent, which would make the CRC wrong.
	volatile bool
}

// gatherFrame adds a frame from registered memory, or nothing if it fails.
func (b *batch) gatherFrame(pd *protectionDomain, h *wire.Header, from source, crc bool) error {
	var parts [maxSegments][]byte
	payload := parts[:0]
	for done := 0; done < h.Length; {
		p, r, err := pd.hold(within(from.list, from.offset+uint32(done), h.Length-done), from.need)
		if err != nil {
			return err
		}
		b.held, payload, done = append(b.held, r), append(payload, p), done+len(p)
	}
	sum := wire.Checksum{Enabled: crc}
	sum.Add(b.keep(h.Append(b.spare())))
	for _, p := range payload {
		if len(p) < copyBelow || crc && from.volatile {
			sum.Add(b.keep(append(b.spare(), p...)))
			continue
		}
		sum.Add(p)
		b.pieces, b.size, b.inline = append(b.pieces, p), b.size+len(p), false
	}
	b.keep(sum.AppendTrailer(b.spare(), h.Length))
	return nil
}

// frameAt finds the frame that holds a byte.
func (b *batch) frameAt(offset int) *frameEnd {
	return &b.frames[sort.Search(len(b.frames), func(i int) bool { return b.frames[i].end > offset })]
}

// appendRange appends the batch's bytes from start up to end.
func (b *batch) appendRange(dst []byte, start, end int) []byte {
	for _, p := range b.pieces {
		if start < len(p) && end > 0 {
			dst = append(dst, p[max(start, 0):min(end, len(p))]...)
		}
		start, end = start-len(p), end-len(p)
	}
	return dst
}
