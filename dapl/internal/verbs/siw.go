//go:build cgo

package verbs

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// The kernel's software iWARP has two races as a connection starts:
//
//  1. The responder sends its MPA reply before it listens for frames. One that
//     arrives in between stays unread until another follows.
//  2. The initiator resets the connection if it finds a frame behind the reply.
//
// RFC 6581's peer-to-peer mode would prevent the second, but siw never asks
// for it. So our initiator sends an empty write, as it would in that mode, and
// our responder watches its TCP socket until the initiator's first frame arrives.
const (
	// responderDelay lets the responder finish accepting before frames, or
	// the end of the stream, can reach it.
	responderDelay = 10 * time.Millisecond
	// firstFrameTimeout is how long a responder waits for an initiator, such as
	// stock cma, that may send nothing.
	firstFrameTimeout = time.Second
	// fallbackDelay replaces watching where the kernel has no socket diagnostics.
	fallbackDelay = 200 * time.Millisecond

	mpaRequestOverhead = 24 // the header and the read depths
)

// internalRequests is how many entries the back end needs in each send queue.
func (d *device) internalRequests() int {
	if d.siw {
		return 1
	}
	return 0
}

// sendFirstFrame tells the responder that the reply has been read.
func (q *qp) sendFirstFrame(ctx context.Context) {
	if pause(ctx, responderDelay) {
		q.postEmpty(transport.OpWrite)
	}
}

// awaitFirstFrame returns when the responder may safely send.
func (q *qp) awaitFirstFrame(ctx context.Context, local, peer netip.AddrPort, requestData int) {
	ctx, cancel := context.WithTimeout(ctx, firstFrameTimeout)
	defer cancel()
	for delay := responderDelay / 4; ; delay += delay / 2 {
		socket, err := inspectSocket(local, peer)
		switch {
		case errors.Is(err, errSocketGone):
			return
		case err != nil:
			pause(ctx, fallbackDelay)
			return
		case socket.received > uint64(mpaRequestOverhead+requestData):
			if socket.unread > 0 {
				q.postEmpty(transport.OpRead) // its response wakes the socket
			}
			return
		case !pause(ctx, delay):
			return
		}
	}
}

// postEmpty posts a request that moves no byte and that neither consumer sees.
func (q *qp) postEmpty(op transport.Op) {
	// It fails only if the connection has ended, which is reported anyway.
	_ = q.whileOpen(func() error {
		_, err := q.post([]transport.Request{{ID: internalRequestID, Op: op}}, nil)
		return err
	})
}

// pause waits for d. It returns false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
