package v1alpha1

import corev1 "k8s.io/api/core/v1"

// NodeRDMAHealthy is the condition of each Node that has fabric ports. It is False if one of them has a
// fault, True if tests or the monitor have shown that all of them work, and otherwise Unknown.
const NodeRDMAHealthy corev1.NodeConditionType = "RDMAHealthy"

// The keys of the taints that the operator may put on a Node. Their effect is NoSchedule.
const (
	// TaintUnhealthy marks a node with a confirmed fault.
	TaintUnhealthy = Group + "/unhealthy"
	// TaintUntested marks a new node that has yet to pass a test.
	TaintUntested = Group + "/untested"
)

// AnnotationGated marks a Node that has been given TaintUntested, so that it is not given it again.
const AnnotationGated = Group + "/gated"

// LabelGate marks the DaplTests that the operator creates for nodes with TaintUntested.
const LabelGate = Group + "/gate"
