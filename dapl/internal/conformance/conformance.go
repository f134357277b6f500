// Package conformance is the one test suite that every back end must pass.
// It uses only the public API, and varies only with an IA's attributes.
package conformance

import (
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
)

var cases = []struct {
	name string
	run  func(*suite)
}{
	{"MessagesArriveInOrder", messagesArriveInOrder},
	{"SegmentsGatherAndScatter", segmentsGatherAndScatter},
	{"EmptyTransfers", emptyTransfers},
	{"LargeTransfers", largeTransfers},
	{"AcceptorSendsFirst", acceptorSendsFirst},
	{"WriteIsPlacedBeforeLaterSend", writeIsPlacedBeforeLaterSend},
	{"ReadFillsEverySegment", readFillsEverySegment},
	{"ReadsBeyondDepthAreQueued", readsBeyondDepthAreQueued},
	{"FenceOrdersWriteAfterRead", fenceOrdersWriteAfterRead},
	{"SuppressedRequestsHaveNoEvent", suppressedRequestsHaveNoEvent},
	{"FullQueueIsReported", fullQueueIsReported},
	{"ImmediateData", immediateData},
	{"Atomics", atomics},
	{"SharedReceiveQueue", sharedReceiveQueue},

	{"ShortReceiveBreaks", shortReceiveBreaks},
	{"RemoteViolationsTouchNothing", remoteViolationsTouchNothing},

	{"PrivateDataBothWays", privateDataBothWays},
	{"RejectCarriesPrivateData", rejectCarriesPrivateData},
	{"NoListener", noListener},
	{"UnansweredConnectTimesOut", unansweredConnectTimesOut},
	{"CancelledConnect", cancelledConnect},
	{"AcceptAfterPeerLeft", acceptAfterPeerLeft},
	{"BadAddresses", badAddresses},
	{"QualifierInUse", qualifierInUse},
	{"ReservedServicePoint", reservedServicePoint},
	{"ModifyThenConnect", modifyThenConnect},
	{"ManyEndpointsAtOnce", manyEndpointsAtOnce},

	{"AbortFlushesInOrder", abortFlushesInOrder},
	{"GracefulDisconnectFinishesRequests", gracefulDisconnectFinishesRequests},
	{"CompletedSendsSurviveAbort", completedSendsSurviveAbort},
	{"BothSidesDisconnectAtOnce", bothSidesDisconnectAtOnce},
	{"PeerCloses", peerCloses},
	{"PeerIsKilled", peerIsKilled},

	{"WaitHonoursThreshold", waitHonoursThreshold},
	{"CloseAbortsWaiter", closeAbortsWaiter},
	{"CNOWakesOnCompletion", cnoWakesOnCompletion},
}

// Run tests a back end. Each call of open gives a new IA on the same port,
// which can connect to the others and sends only from its own address. The
// suite closes them, and fails on any goroutine, descriptor or pinned page that
// is left; so nothing else may run in the process meanwhile.
func Run(t *testing.T, open func(t *testing.T) *dapl.IA) {
	t.Helper()
	// Libraries keep some descriptors open once they have been used.
	t.Run("Connects", func(t *testing.T) { newSuite(t, open).pair(dapl.EPConfig{}) })

	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			failOnLeaks(t)
			c.run(newSuite(t, open))
		})
	}
}
