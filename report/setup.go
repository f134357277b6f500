package report

import (
	"cmp"
	"fmt"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// setupWords has the words for the causes that lie in software or configuration.
var setupWords = map[cause.Cause]struct {
	trouble, advice string
	// wholeNode is set if the trouble is never one port's.
	wholeNode bool
}{
	cause.Memlock: {
		trouble: "The locked-memory limit is too low", wholeNode: true,
		advice: "Raise the container runtime's memlock limit, or test with smaller buffers.",
	},
	cause.NoAddress: {
		trouble: "There is no IP address to connect with",
		advice:  "Give the port's interface an IP address; a runner sees it only with network Host or runner.interfaces.",
	},
	cause.DriverMismatch: {
		trouble: "The runner has no driver for the adapter",
		advice:  "Use a runner image whose rdma-core supports the adapter, and check that ib_uverbs is loaded.",
	},
	cause.NoAdapter: {
		trouble: "The runner cannot open the port",
		advice:  "Run dapltest check in a pod there, which says what stands in the way.",
	},
	cause.Unsupported: {
		trouble: "A test asks for more than the adapter or provider can do",
		advice:  "Change the test's arguments.",
	},
	cause.Resources: {
		trouble: "Queues, memory regions or file descriptors ran out",
		advice:  "Test with fewer endpoints or when fewer pods use the adapter, or raise the limit on open files.",
	},
	cause.PortInUse: {
		trouble: "The port number that dapltest listens on is taken",
		advice:  "Stop the other dapltest server there.",
	},
	cause.Refused: {
		trouble: "Connections were refused",
		advice:  "Check for a firewall, and that no other host has the same address.",
	},
	cause.Rejected: {
		trouble: "Connections were rejected",
		advice:  "Check that no other program listens there, and that no other host has the same address.",
	},
	cause.Protocol: {
		trouble: "A peer sent what no dapltest sends",
		advice:  "Check that no other program listens there, and that all runners have the same image.",
	},
	cause.PodNetwork: {
		trouble: "TCP to the runner is blocked", wholeNode: true,
		advice: "Let the operator and the other runners reach it through firewalls and network policies.",
	},
	cause.Throttled: {
		trouble: "The runner was throttled", wholeNode: true,
		advice: "Raise or remove the CPU limit in runner.resources or the namespace's LimitRange, or raise the CPU request.",
	},
	cause.GPUMemory: {
		trouble: "GPU memory could not be used", wholeNode: true,
		advice: "Check that the runner has GPUs and a perftest that was built with CUDA, and load nvidia-peermem or add --use_cuda_dmabuf to the test.",
	},
	cause.RunnerUnavailable: {
		trouble: "No runner was available", wholeNode: true,
		advice: "Fix the reason that the report gives for not testing the node, and run the test again.",
	},
	cause.Canceled: {trouble: "Runs were canceled", advice: "Run the test again."},
	cause.Internal: {trouble: "The runner met an error of its own", advice: "Read the runner's log, and run the test again."},
}

func setupTrouble(why cause.Cause) string {
	if why == "" || why.Class() == cause.Fabric {
		return "Runs failed before they sent anything"
	}
	return cmp.Or(setupWords[why].trouble, fmt.Sprintf("Runs failed with the unknown cause %.40q", why))
}

func setupAdvice(why cause.Cause) string {
	return cmp.Or(setupWords[why].advice, "Read the runs' messages, fix what they name and run the test again.")
}
