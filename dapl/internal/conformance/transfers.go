package conformance

import (
	"github.com/kubedapl/kubedapl/dapl"
)

func messagesArriveInOrder(s *suite) {
	const count, stride = 100, 3000
	size := func(i int) int { return 1 + i*i*37%stride } // inline and not, within one packet and across
	config := dapl.EPConfig{MaxRequests: count, MaxRecvs: count}
	client, server := s.client.newEndpoint(config), s.server.newEndpoint(config)
	out, in := client.randomRegion(count*stride), server.zeroRegion(count*stride)

	var sends []dapl.Request
	for i := range count {
		server.recv(uint64(i), part(in, i*stride, stride)) // before the connection
		sends = append(sends, dapl.Request{Op: dapl.Send, Cookie: uint64(i), Segments: part(out, i*stride, size(i))})
	}
	s.connect(client, server)
	client.post(sends...)

	for i := range count {
		client.wantSent(dapl.Send, uint64(i), size(i))
		server.wantReceived(uint64(i), size(i))
		want := append(gather(sends[i].Segments), make([]byte, stride-size(i))...)
		s.wantBytes("message", gather(part(in, i*stride, stride)), want)
	}
}

// scattered is four segments of 6000 bytes in all, out of order in two regions.
func scattered(a, b *dapl.LMR, first int) []dapl.Segment {
	return []dapl.Segment{a.Segment(4001, first), b.Segment(3, 3000-first), a.Segment(7, 1), b.Segment(4096, 2999)}
}

func segmentsGatherAndScatter(s *suite) {
	client, server := s.pair(dapl.EPConfig{})
	out := scattered(client.randomRegion(8192), client.randomRegion(8192), 17)
	in := scattered(server.zeroRegion(8192), server.zeroRegion(8192), 2500)
	target := server.zeroRegion(6002)

	server.recv(1, in)
	client.post(
		dapl.Request{Op: dapl.RDMAWrite, Cookie: 2, Segments: out, Remote: target.Remote(1)},
		dapl.Request{Op: dapl.Send, Cookie: 3, Segments: out},
	)
	client.wantSent(dapl.RDMAWrite, 2, 6000)
	client.wantSent(dapl.Send, 3, 6000)
	server.wantReceived(1, 6000)
	s.wantBytes("message", gather(in), gather(out))
	s.wantBytes("write", target.Bytes(), append(append([]byte{0}, gather(out)...), 0))
}

func emptyTransfers(s *suite) {
	client, server := s.pair(dapl.EPConfig{})
	target := server.zeroRegion(1)
	server.recv(1, nil)
	client.post(
		dapl.Request{Op: dapl.RDMAWrite, Cookie: 2, Remote: target.Remote(0)},
		dapl.Request{Op: dapl.RDMARead, Cookie: 3, Remote: target.Remote(0)},
		dapl.Request{Op: dapl.Send, Cookie: 4, Segments: []dapl.Segment{{}}},
	)
	client.wantSent(dapl.RDMAWrite, 2, 0)
	client.wantSent(dapl.RDMARead, 3, 0)
	client.wantSent(dapl.Send, 4, 0)
	server.wantReceived(1, 0)
}

func largeTransfers(s *suite) {
	const size = 1<<20 + 13
	client, server := s.pair(dapl.EPConfig{})
	out, back := client.randomRegion(size), client.zeroRegion(size)
	in, target := server.zeroRegion(size), server.zeroRegion(size)

	server.recv(1, whole(in))
	client.post(
		dapl.Request{Op: dapl.RDMAWrite, Cookie: 2, Segments: whole(out), Remote: target.Remote(0)},
		dapl.Request{Op: dapl.RDMARead, Cookie: 3, Segments: whole(back), Remote: target.Remote(0)},
		dapl.Request{Op: dapl.Send, Cookie: 4, Segments: whole(out)},
	)
	client.wantSent(dapl.RDMAWrite, 2, size)
	client.wantSent(dapl.RDMARead, 3, size)
	client.wantSent(dapl.Send, 4, size)
	server.wantReceived(1, size)
	s.wantBytes("read of the write", back.Bytes(), out.Bytes())
	s.wantBytes("message", in.Bytes(), out.Bytes())
}

// acceptorSendsFirst is how dapltest's performance test starts. Plain iWARP
// forbids it, and kernel drivers race on it, hence the repeats.
func acceptorSendsFirst(s *suite) {
	l := s.server.listen(1)
	out, in := s.server.randomRegion(12), s.client.zeroRegion(12)
	for range 10 {
		client, server := s.client.newEndpoint(dapl.EPConfig{}), s.server.newEndpoint(dapl.EPConfig{})
		clear(in.Bytes())
		client.recv(1, whole(in))
		client.dial(l, nil)
		s.must(l.request().Accept(s.ctx, server.EP, nil))
		server.send(2, whole(out))

		client.wantEvent(dapl.Established)
		client.wantReceived(1, 12)
		server.wantSent(dapl.Send, 2, 12)
		s.wantBytes("first message", in.Bytes(), out.Bytes())
	}
}

func writeIsPlacedBeforeLaterSend(s *suite) {
	const size = 20000
	client, server := s.pair(dapl.EPConfig{})
	out, target := client.zeroRegion(size), server.zeroRegion(size)
	for range 20 {
		copy(out.Bytes(), s.randomBytes(size))
		client.post(dapl.Request{Op: dapl.RDMAWrite, Flags: dapl.Suppress, Segments: whole(out), Remote: target.Remote(0)})
		client.flushWrites(server)
		s.wantBytes("write", target.Bytes(), out.Bytes())
	}
}

// readFillsEverySegment covers devices that read into one segment only.
func readFillsEverySegment(s *suite) {
	const depth = 8
	client, server := s.pair(dapl.EPConfig{MaxRequests: depth})
	source := server.randomRegion(6000 + depth)

	var reads []dapl.Request
	for i := range depth {
		into := scattered(client.zeroRegion(8192), client.zeroRegion(8192), 1+i*300)
		reads = append(reads, dapl.Request{Op: dapl.RDMARead, Cookie: uint64(i), Segments: into, Remote: source.Remote(i)})
	}
	client.post(reads...)
	for i, read := range reads {
		client.wantSent(dapl.RDMARead, uint64(i), 6000)
		s.wantBytes("read", gather(read.Segments), source.Bytes()[i:i+6000])
	}
	s.wantEmpty(client.sent)
}

func readsBeyondDepthAreQueued(s *suite) {
	const count, size = 32, 2048
	client, server := s.pair(dapl.EPConfig{MaxRequests: count, ReadsIn: 2, ReadsOut: 2})
	for _, ends := range [][2]*endpoint{{client, server}, {server, client}} {
		reader := ends[0]
		source, in := ends[1].randomRegion(count*size), reader.zeroRegion(count*size)
		for i := range count {
			reader.post(dapl.Request{
				Op: dapl.RDMARead, Cookie: uint64(i), Segments: part(in, i*size, size), Remote: source.Remote(i * size),
			})
		}
		for i := range count {
			reader.wantSent(dapl.RDMARead, uint64(i), size)
		}
		s.wantBytes("reads", in.Bytes(), source.Bytes())
	}
}

func fenceOrdersWriteAfterRead(s *suite) {
	const size = 100000
	client, server := s.pair(dapl.EPConfig{})
	source, target, relay := server.randomRegion(size), server.zeroRegion(size), client.zeroRegion(size)
	client.post(
		dapl.Request{Op: dapl.RDMARead, Cookie: 1, Segments: whole(relay), Remote: source.Remote(0)},
		dapl.Request{Op: dapl.RDMAWrite, Cookie: 2, Flags: dapl.Fence, Segments: whole(relay), Remote: target.Remote(0)},
	)
	client.wantSent(dapl.RDMARead, 1, size)
	client.wantSent(dapl.RDMAWrite, 2, size)
	client.flushWrites(server)
	s.wantBytes("copy", target.Bytes(), source.Bytes())
}

// writes returns count writes that copy out to target, with cookies from zero.
func writes(count int, flags dapl.Flags, out, target *dapl.LMR) []dapl.Request {
	size := len(out.Bytes()) / count
	requests := make([]dapl.Request, count)
	for i := range requests {
		requests[i] = dapl.Request{
			Op: dapl.RDMAWrite, Flags: flags, Cookie: uint64(i), Segments: part(out, i*size, size), Remote: target.Remote(i * size),
		}
	}
	return requests
}

func suppressedRequestsHaveNoEvent(s *suite) {
	const depth = 8
	client, server := s.pair(dapl.EPConfig{MaxRequests: depth})
	out, target := client.randomRegion(depth*100), server.zeroRegion(depth*100)
	requests := writes(depth, dapl.Suppress, out, target)
	requests[depth-1].Flags = 0
	for range 10 { // the last completion frees every entry
		client.post(requests...)
		client.wantSent(dapl.RDMAWrite, depth-1, 100)
	}
	client.flushWrites(server)
	s.wantEmpty(client.sent)
	s.wantBytes("writes", target.Bytes(), out.Bytes())
}

func fullQueueIsReported(s *suite) {
	const depth = 5
	client, server := s.pair(dapl.EPConfig{MaxRequests: depth})
	requests := writes(depth+1, 0, client.randomRegion(60), server.zeroRegion(60))

	n, err := client.Post(requests...)
	s.wantCode(err, dapl.InsufficientResources)
	if n != depth {
		s.Fatalf("a queue of %d took %d requests", depth, n)
	}
	client.wantSent(dapl.RDMAWrite, 0, 10)
	client.post(requests[depth])
	for i := 1; i <= depth; i++ {
		client.wantSent(dapl.RDMAWrite, uint64(i), 10)
	}
}
