package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func init() { register(&DaplTest{}, &DaplTestList{}) }

// Labels of a DaplTest's runner pods and reports.
const (
	// LabelTest holds the test's name.
	LabelTest = Group + "/test"
	// LabelTestUID holds the test's UID, which tells it from an earlier test of the same name.
	LabelTestUID = Group + "/test-uid"
)

// AnnotationCancel stops a DaplTest, whatever its value. The test keeps its results, and changes no node's verdict or quarantine.
const AnnotationCancel = Group + "/cancel"

// DaplTest runs tests between the RDMA ports of a pool, once, and keeps every result.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=kubedapl
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name of a DaplTest becomes a label, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Pool",type=string,JSONPath=`.status.pool`
// +kubebuilder:printcolumn:name="Planned",type=integer,JSONPath=`.status.planned`
// +kubebuilder:printcolumn:name="Passed",type=integer,JSONPath=`.status.passed`
// +kubebuilder:printcolumn:name="Slow",type=integer,JSONPath=`.status.slow`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.failed`
// +kubebuilder:printcolumn:name="Bandwidth",type=string,JSONPath=`.status.bandwidth`
// +kubebuilder:printcolumn:name="Latency",type=string,JSONPath=`.status.latency`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Summary",type=string,JSONPath=`.status.summary`,priority=1
type DaplTest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to test. Only its ttlSecondsAfterFinished can be changed.
	// ---
	// hack/immutable adds the rule for each of the other fields.
	// +optional
	// +kubebuilder:default={rails: Same, busyNodes: Test, network: Auto, provider: go, onFault: Report}
	Spec DaplTestSpec `json:"spec,omitzero"`
	// Status is the test's progress and verdict.
	// ---
	// kstatus would take a new test without a status for a healthy one.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status DaplTestStatus `json:"status,omitzero"`
}

// DaplTestSpec says which ports to pair and what to run between them.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.suite) && has(self.tests))",message="give either suite or tests, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.pairs) || !(has(self.peers) || has(self.nodeSelector) || has(self.peerSelector))",message="pairs names the nodes and their partners; leave out peers, nodeSelector and peerSelector"
// +kubebuilder:validation:XValidation:rule="!has(self.nodeNames) || !(has(self.pairs) || has(self.nodeSelector))",message="nodeNames names the nodes to test; leave out nodeSelector and pairs"
// +kubebuilder:validation:XValidation:rule="!has(self.pool) || self.pool != 'soft' || self.provider == 'go'",message="stock dapltest cannot open pool soft; use provider go or a hardware pool"
// +kubebuilder:validation:XValidation:rule="!has(self.pool) || self.pool != 'soft' || self.rails == 'Same'",message="pool soft has one rail; use rails Same"
// +kubebuilder:validation:XValidation:rule="self.network != 'Host' || !has(self.runner) || !has(self.runner.interfaces)",message="runner.interfaces are interfaces of the pod's own network; use network Auto or Pod"
// +kubebuilder:validation:XValidation:rule="!has(self.duration) || !has(self.activeDeadlineSeconds) || self.duration.getSeconds() < self.activeDeadlineSeconds",message="activeDeadlineSeconds would cut duration short; raise it or leave it out"
type DaplTestSpec struct {
	// Pool is the pool whose ports are tested. The default is the one that a pod gets.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z][a-z0-9]*$') && self != 'probe'",message="must be the name of a pool, such as ib, roce, iwarp or soft; kubectl get rdmanodes lists them"
	Pool string `json:"pool,omitempty"`
	// NodeSelector chooses the nodes to test. The default is every node that has a port in the pool.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`
	// NodeNames lists nodes to test, cordoned or not, against healthy partners. The test passes only if each of them does.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	NodeNames []string `json:"nodeNames,omitempty"`
	// PeerSelector chooses the nodes that partners come from. The default is the nodes under test, or
	// all other nodes with nodeNames or when nodeSelector leaves only one.
	// +optional
	PeerSelector *metav1.LabelSelector `json:"peerSelector,omitempty"`
	// Peers is the number of partners for each port, or "all". The default is 3.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 100000 : self == 'all'",message="must be a number from 1 to 100000, or all"
	Peers *intstr.IntOrString `json:"peers,omitempty"`
	// Pairs lists what to pair, in place of peers and the selectors.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	Pairs []Pair `json:"pairs,omitempty"`
	// Rails is Same to give each port partners on its own rail, or Cross for partners on other rails.
	// +optional
	// +kubebuilder:default=Same
	Rails Rails `json:"rails,omitempty"`
	// TopologyKey is a node label whose values are groups, such as leaf switches. Partners come from
	// other groups where they can, and a group that is cut off is named.
	// +optional
	// +kubebuilder:validation:MaxLength=317
	TopologyKey string `json:"topologyKey,omitempty"`
	// Suite names a ready-made list of tests. With neither suite nor tests, quick runs.
	// +optional
	// +kubebuilder:validation:Enum=quick;regress;bandwidth;latency;connections
	Suite string `json:"suite,omitempty"`
	// Tests lists what to run between each pair, in both directions.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Tests []Test `json:"tests,omitempty"`
	// Duration repeats the plan for at least that long, for burn-in.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(s|m|h)){1,3}$`
	// +kubebuilder:validation:XValidation:rule="self >= duration('1s') && self <= duration('720h')",message="must be between 1s and 720h"
	Duration *metav1.Duration `json:"duration,omitempty"`
	// BusyNodes says whether to Test or Skip a node on which other pods hold ports of the pool.
	// With Test, a port that is carrying traffic gets only the light tests.
	// +optional
	// +kubebuilder:default=Test
	BusyNodes BusyNodes `json:"busyNodes,omitempty"`
	// Network is the runners' network. Auto means Pod for soft, for InfiniBand and with
	// runner.interfaces, and otherwise Host.
	// +optional
	// +kubebuilder:default=Auto
	Network Network `json:"network,omitempty"`
	// Provider is go for kubedapl's own dapltest, or cma or scm for the stock one on that stock provider.
	// +optional
	// +kubebuilder:default=go
	Provider Provider `json:"provider,omitempty"`
	// Runner adjusts the pods that run the tests.
	// +optional
	Runner Runner `json:"runner,omitzero"`
	// OnFault is Report, or Quarantine to also keep a port with a confirmed fault from new pods.
	// Quarantine is accepted only in the operator's namespace. Any later test there that the port passes releases it.
	// +optional
	// +kubebuilder:default=Report
	OnFault OnFault `json:"onFault,omitempty"`
	// RecordVerdicts says whether the test writes each node's verdict to its RDMANode. Admission sets it: to
	// true if it is absent and the author may create pods in the operator's namespace, and to false if they may not.
	// +optional
	RecordVerdicts *bool `json:"recordVerdicts,omitempty"`
	// ActiveDeadlineSeconds bounds the test from its start. Time in the queue does not count.
	// The default is an hour more than duration.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ActiveDeadlineSeconds int32 `json:"activeDeadlineSeconds,omitempty"`
	// TTLSecondsAfterFinished deletes the test and its reports that long after it ends.
	// +optional
	// +kubebuilder:validation:Minimum=0
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
}

// OnlyPerftest reports whether perftest is the tool of every test.
func (s *DaplTestSpec) OnlyPerftest() bool {
	return len(s.Tests) > 0 && !slices.ContainsFunc(s.Tests, func(test Test) bool { return test.Tool != ToolPerftest })
}

// Pair is two ends that test each other. It has the form of a result's ends, and runs in both directions.
type Pair struct {
	// Client is one end.
	Client PairEnd `json:"client"`
	// Server is the other.
	Server PairEnd `json:"server"`
}

// PairEnd is a node's ports in the pool, or some of them.
//
// +kubebuilder:validation:XValidation:rule="!has(self.port) || has(self.device)",message="a port needs its device"
type PairEnd struct {
	// Node is the node's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Node string `json:"node"`
	// Device narrows the end to one RDMA device.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Device string `json:"device,omitempty"`
	// Port narrows it to one port of that device.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Port int32 `json:"port,omitempty"`
	// Slot narrows it to the port in that slot, whatever device and port say.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Slot string `json:"slot,omitempty"`
}

// Rails says which rails a port's partners are on.
// +kubebuilder:validation:Enum=Same;Cross
type Rails string

// The ways to pair rails.
const (
	RailsSame  Rails = "Same"
	RailsCross Rails = "Cross"
)

// BusyNodes says what to do with a node on which other pods hold ports.
// +kubebuilder:validation:Enum=Test;Skip
type BusyNodes string

// The ways to treat a busy node.
const (
	BusyNodesTest BusyNodes = "Test"
	BusyNodesSkip BusyNodes = "Skip"
)

// OnFault says what a test does about a faulty port.
// +kubebuilder:validation:Enum=Report;Quarantine
type OnFault string

// The responses to a fault.
const (
	OnFaultReport     OnFault = "Report"
	OnFaultQuarantine OnFault = "Quarantine"
)

// Network is the network namespace that runners use.
// +kubebuilder:validation:Enum=Auto;Pod;Host
type Network string

// The networks.
const (
	NetworkAuto Network = "Auto"
	NetworkPod  Network = "Pod"
	NetworkHost Network = "Host"
)

// Provider is the DAT provider that a test runs on.
// +kubebuilder:validation:Enum=go;cma;scm
type Provider string

// The providers.
const (
	ProviderGo  Provider = "go"
	ProviderCMA Provider = "cma"
	ProviderSCM Provider = "scm"
)

// Stock reports whether p is one of the stock providers, on which stock dapltest runs.
func (p Provider) Stock() bool { return p == ProviderCMA || p == ProviderSCM }

// Tool is the program that carries out a test.
// +kubebuilder:validation:Enum=dapltest;perftest
type Tool string

// The tools.
const (
	ToolDapltest Tool = "dapltest"
	ToolPerftest Tool = "perftest"
)

// Test is one command line of a tool.
type Test struct {
	// Name identifies the test in results.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
	Name string `json:"name"`
	// Tool is dapltest, which is the default, or perftest.
	// +optional
	Tool Tool `json:"tool,omitempty"`
	// Args are dapltest's for -T T or -T P, as in "-T P -i 100 RR 4096 2", or a program of perftest with its own, as in "ib_write_bw -q 4 -D 4".
	// The operator chooses the server, the adapter and the port.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Args string `json:"args"`
	// Timeout bounds one run of the test, in one direction between one pair. The default is 5m,
	// plus --warmup and --duration. One that is given must be longer than those two together.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$`
	// +kubebuilder:validation:XValidation:rule="self >= duration('1s') && self <= duration('24h')",message="must be between 1s and 24h"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// Expect sets the figures below which a run is Slow.
	// +optional
	Expect Expect `json:"expect,omitzero"`
}

// Expect holds the figures that a run must reach. One that was not measured is not reached.
type Expect struct {
	// MinLinkPercent is the least bandwidth, as a share of the slower port's link rate.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=800
	MinLinkPercent int32 `json:"minLinkPercent,omitempty"`
	// MinBitsPerSecond is the least bandwidth, as in 90G.
	// ---
	// Before Kubernetes 1.34, any CEL rule on this field would exceed the budget of its CRD.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:Pattern=`^[0-9]{1,15}([.][0-9]{1,3}[kMGT]|[kMGT]|[KMGT]i)?$`
	MinBitsPerSecond *resource.Quantity `json:"minBitsPerSecond,omitempty"`
	// MaxLatency is the greatest median latency, as in 10us.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m)){1,3}$`
	// +kubebuilder:validation:XValidation:rule="self > duration('0s') && self < duration('1h')",message="must be above zero and below 1h"
	MaxLatency *metav1.Duration `json:"maxLatency,omitempty"`
}

// Runner holds the parts of a runner pod that a test may set.
type Runner struct {
	// Image replaces the operator's own image, and needs none of its programs if every test's tool is perftest.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`
	// Interfaces names the pod's own network interface (as Multus adds them) for each rail, from rail 0.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]{0,14}$`
	Interfaces []string `json:"interfaces,omitempty"`
	// Annotations are added to the pods.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// Labels are added to the pods.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Resources are the container's requests and limits. A resource named here replaces the chart's
	// runner.resources for it. The operator adds the ports, and requests for CPU and memory if there are none.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	// Tolerations let runners onto nodes that are cordoned, under pressure or being removed. Workload taints need none.
	// +optional
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// PriorityClassName is the pods' priority class.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// ImagePullSecrets name Secrets in the test's namespace, beside the chart's runner.imagePullSecrets.
	// +optional
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
}

// DaplTestList is a list of DaplTests.
//
// +kubebuilder:object:root=true
type DaplTestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DaplTest `json:"items"`
}
