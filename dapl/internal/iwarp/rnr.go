package iwarp

import (
	"fmt"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/iwarp/wire"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// rnrState is the receiver-not-ready (RNR) state: a send has arrived, and no receive is posted.
//
// RFC 5041 lets the receiver terminate at once. But DAT programs were written for InfiniBand, where
// the sender retries. So the receiver stops reading, and TCP flow control stops the peer.
type rnrState struct {
	inRNR    bool
	rnrSince time.Time
	rnrTimer *time.Timer
}

func (r *receiver) enterRNR() {
	if r.inRNR {
		return
	}
	r.inRNR, r.rnrSince = true, time.Now()
	if r.rnrTimer == nil {
		r.rnrTimer = time.AfterFunc(r.device.policy.rnrClosedTimeout, contain.Func(r.checkRNRTimeout))
	} else {
		r.rnrTimer.Reset(r.device.policy.rnrClosedTimeout)
	}
}

func (r *receiver) leaveRNR() {
	if r.inRNR {
		r.inRNR = false
		r.rnrTimer.Stop()
	}
}

func (r *receiver) checkRNRTimeout() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.consume() // a receive may have come while this process did not run
	if !r.inRNR || r.ended() {
		return
	}
	policy := &r.device.policy
	switch waited := time.Since(r.rnrSince); {
	case waited >= policy.rnrClosedTimeout && r.socket.peerClosed():
		r.end(endReason{kind: transport.Disconnected})
	case waited >= policy.rnrTimeout:
		r.terminate(wire.FaultNoBuffer, r.unread,
			fmt.Errorf("a send waited %v for a receive (RNR); post receives before the peer sends: %w",
				policy.rnrTimeout, wire.FaultNoBuffer))
	default:
		r.rnrTimer.Reset(policy.rnrClosedTimeout)
	}
}
