package iwarp

import (
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func ownershipPeriod(period time.Duration) func(*policy) {
	return func(p *policy) { p.ownershipPeriod = period }
}

func (e *endpoint) ownership() *pollOwnership { return &e.qp.(*queuePair).conn.Load().ownership }

func (e *endpoint) pollUntilOwner() {
	e.t.Helper()
	for deadline := time.Now().Add(testTimeout); !e.ownership().held.Load(); {
		if _, ok := e.poll(); ok || time.Now().After(deadline) {
			e.t.Fatal("polling an idle connection gave no poll ownership")
		}
	}
}

// The read needs the target's reader, since the target does not poll again.
func TestAPollerThatStopsIsStillServed(t *testing.T) {
	client, server := newPair(t, false)
	for range 3 {
		server.pollUntilOwner()
		client.read(1, server.randomBuffer(8).all(), client.zeroBuffer(8).all())
		client.expect(1, transport.Success)
	}
}

func TestArmingEndsPollOwnership(t *testing.T) {
	client, server := newPair(t, false, ownershipPeriod(time.Hour))
	server.pollUntilOwner()
	client.read(1, server.randomBuffer(8).all(), client.zeroBuffer(8).all())
	_ = server.cq.Arm()
	client.expect(1, transport.Success)

	for range 2 * minOwnershipPolls {
		server.poll()
	}
	if server.ownership().held.Load() {
		t.Error("poll ownership was granted on an armed queue")
	}
}

func TestWhatAPollerLeftUnsentIsSent(t *testing.T) {
	client, server := newPair(t, false, ownershipPeriod(time.Hour))
	const size = 4 * maxBatchesPerCall * batchBytes
	client.pollUntilOwner()
	client.write(1, server.zeroBuffer(size).all(), client.randomBuffer(size).all())
	client.expect(1, transport.Success)
}

func TestDisconnectIsSeenDuringPollOwnership(t *testing.T) {
	client, server := newPair(t, false, ownershipPeriod(time.Hour))
	server.pollUntilOwner()
	client.qp.Disconnect()
	server.expectEvent(transport.Disconnected)
}
