package runnerapi

import (
	"io"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// ToolName says which program carries out a job.
type ToolName string

// The tools.
const (
	// ToolDapltest is this module's test engine.
	ToolDapltest ToolName = "dapltest"
	// ToolStock is the dapltest of uDAPL, on one of its own providers.
	ToolStock ToolName = "dapltest-stock"
	// ToolPerftest is the programs of perftest, one of which a job's Args begin with.
	ToolPerftest ToolName = "perftest"
)

// Job is one end of one run of one test.
type Job struct {
	Tool    ToolName `json:"tool"`
	Client  bool     `json:"client,omitempty"`
	Adapter Adapter  `json:"adapter"`
	// Args are the client's arguments, without a server, an adapter or a port.
	Args string `json:"args"`
	// Heavy says that the job must not start on a port that carries other traffic. It then fails with cause Busy.
	Heavy bool `json:"heavy,omitempty"`
	// Timeout bounds the client's whole run.
	Timeout time.Duration `json:"timeout"`
	// Round is that of the connection. The runner fills it in.
	Round Round `json:"-"`
	// Log takes lines about the job, of which a failure keeps the last. The runner fills it in.
	Log io.Writer `json:"-"`
}

// Adapter says which port a runner opens, and how. Package portconfig decides that.
type Adapter struct {
	// Device is the name that the device had when the test began.
	Device string `json:"device"`
	Port   int32  `json:"port"`
	// Slot, if it is known, decides which port is meant.
	Slot string `json:"slot,omitempty"`
	// Soft says that the port is the pod network, and no device.
	Soft bool `json:"soft,omitempty"`
	// Provider and IAParams make up the dat.conf entry.
	Provider string `json:"provider"`
	IAParams string `json:"iaParams"`
	// Environment holds the settings of a stock provider, as NAME=value.
	Environment []string `json:"environment,omitempty"`
	// Interface is the pod's own interface on the port, if it has one.
	Interface string `json:"interface,omitempty"`
	// PodIP carries the TCP connections of pool soft and of stock scm, unless there is an Interface.
	PodIP netip.Addr `json:"podIP"`
}

// Reply is what a runner says of one job. It is empty if the job has nothing to say to that request.
type Reply struct {
	Failure *Failure `json:"failure,omitempty"`
	// Listening is the address of a server that Prepare has started.
	Listening netip.AddrPort `json:"listening,omitzero"`
	// Unfinished marks a server that Finish had to stop.
	Unfinished bool `json:"unfinished,omitempty"`
	// Measurement is that of a client that passed.
	Measurement Measurement `json:"measurement,omitzero"`
	// Port describes the runner's own port, once the job has ended.
	Port PortReport `json:"port,omitzero"`
}

// Measurement is what a client measured.
type Measurement struct {
	BitsPerSecond int64   `json:"bitsPerSecond,omitempty"`
	Latency       Latency `json:"latency,omitzero"`
	// MostBytes is the most that the run can have put on the link in one direction if no packet
	// was sent twice. It is zero if that is not known.
	MostBytes int64 `json:"mostBytes,omitempty"`
}

// Latency describes the operations of one run.
type Latency struct {
	P50 time.Duration `json:"p50"`
	P99 time.Duration `json:"p99"`
	Max time.Duration `json:"max"`
}

// Failure says why a job failed.
type Failure struct {
	Stage   cause.Stage `json:"stage"`
	Cause   cause.Cause `json:"cause"`
	Message string      `json:"message"`
	// Log is the end of the job's log.
	Log string `json:"log,omitempty"`
	// CausedByPeer is set when all that this end saw was the other end going away.
	CausedByPeer bool `json:"causedByPeer,omitempty"`
	// Echo is set when Message only passes on what the other end reported.
	Echo bool `json:"echo,omitempty"`
	// Race is set when the tool lost a race between its own two ends, so that both should start again.
	Race bool `json:"race,omitempty"`
}

// OpenFailure describes a job that could not begin.
func OpenFailure(why cause.Cause, err error) *Failure {
	return &Failure{Stage: cause.StageOpen, Cause: why, Message: err.Error()}
}

func (f *Failure) Error() string { return f.Message }
