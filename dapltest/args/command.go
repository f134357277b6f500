// Package args is dapltest's grammar: stock dapltest's command lines and scripts, the limits on
// what they may ask for, and the named suites.
package args

import (
	"cmp"
	"fmt"
	"time"
)

// Defaults. All but the timeout are stock dapltest's.
const (
	DefaultIA      = "ofa-v2-ib0"
	DefaultPort    = 62000
	DefaultTimeout = 30 * time.Second

	defaultIterations = 1000
	defaultSize       = 4096
	defaultMaximum    = 1000
)

// Mode is the letter after -T.
type Mode string

// The modes.
const (
	Server      Mode = "S"
	Transaction Mode = "T"
	Performance Mode = "P"
	Quit        Mode = "Q"
	Limit       Mode = "L"
)

// A Command is one parsed command line, with its defaults filled in. Fields that its mode does
// not use are zero.
type Command struct {
	Mode    Mode
	Server  string // -s
	IA      string // -D
	Port    int    // -n
	QoS     QoS    // -R
	Debug   bool   // -d
	JSON    bool
	Timeout time.Duration // the longest time without progress

	Iterations int  // -i
	Poll       bool // -P, or -m p
	Ops        []Op // exactly one in mode P

	Threads   int  // -t
	Endpoints int  // -w in mode T, for each thread; --endpoints in mode P
	Validate  bool // -V
	RSP       bool // -r

	Pipeline int           // -p, for each endpoint; zero is as deep as the adapter allows
	Duration time.Duration // of the pipelined pass; zero makes Iterations its length
	Warmup   time.Duration // untimed, before the pipelined pass

	Width     int        // -w in mode L
	Maximum   int        // -m in mode L
	Resources []Resource // operands of mode L
}

// New returns a command with the defaults of its mode and no operands.
func New(mode Mode) Command {
	c := Command{Mode: mode, IA: DefaultIA, Port: DefaultPort, QoS: BestEffort, Timeout: DefaultTimeout}
	switch mode {
	case Transaction:
		c.Iterations, c.Threads, c.Endpoints = defaultIterations, 1, 1
	case Performance:
		c.Iterations, c.Endpoints = defaultIterations, 1
	case Limit:
		c.Width, c.Maximum = 1, defaultMaximum
	case Server, Quit:
	}
	return c
}

// With returns c with the options that any client takes replaced by those of shared.
// It keeps its own timeout if shared has none.
func (c Command) With(shared Command) Command {
	c.Server, c.IA, c.Port, c.QoS = shared.Server, shared.IA, shared.Port, shared.QoS
	c.Debug, c.JSON, c.Timeout = shared.Debug, shared.JSON, cmp.Or(shared.Timeout, c.Timeout)
	return c
}

// Connections counts the endpoints that each side of the test needs.
func (c Command) Connections() int {
	if c.Mode == Performance {
		return c.Endpoints
	}
	return c.Threads * c.Endpoints
}

// Memory counts the bytes of data buffers that each side of the test registers.
func (c Command) Memory() int64 {
	var perEndpoint int64
	for _, op := range c.AllOps() {
		perEndpoint += int64(op.Bytes())
	}
	if c.Mode == Performance {
		return perEndpoint // its endpoints share one buffer
	}
	return perEndpoint * int64(c.Connections())
}

// Barriers is the number of operations that -V adds to each iteration.
const Barriers = 3

// AllOps returns Ops and, with -V, the barrier messages that make each side wait while the other
// validates.
func (c Command) AllOps() []Op {
	if !c.Validate {
		return c.Ops
	}
	fromClient := Op{Kind: SendRecv, Size: defaultSize, Segments: 1}
	fromServer := fromClient
	fromServer.ByServer = true
	return append(c.Ops[:len(c.Ops):len(c.Ops)], fromServer, fromClient, fromServer)
}

// Kind is a way to move data.
type Kind string

// The kinds of operation.
const (
	SendRecv Kind = "SR"
	Read     Kind = "RR"
	Write    Kind = "RW"
)

// An Op is one transfer.
type Op struct {
	ByServer bool // the server initiates it
	Kind     Kind
	Size     int // of each segment
	Segments int
	Paired   bool // -f: the client reaps its send only after the reply
}

// Bytes is the length of the whole transfer.
func (o Op) Bytes() int { return o.Size * o.Segments }

// String writes the operation as mode T reads it.
func (o Op) String() string {
	side, paired := "client", ""
	if o.ByServer {
		side = "server"
	}
	if o.Paired {
		paired = " -f"
	}
	return fmt.Sprintf("%s %s %d %d%s", side, o.Kind, o.Size, o.Segments, paired)
}

// QoS is a DAT quality of service.
type QoS string

// The values of -R.
const (
	BestEffort     QoS = "BE"
	HighThroughput QoS = "HT"
	LowLatency     QoS = "LL"
	Economy        QoS = "EC"
	Premium        QoS = "PM"
)

// A Resource is a kind of object whose limit mode L finds.
type Resource string

// The operands of mode L.
const (
	LimitIA      Resource = "limit_ia"
	LimitPZ      Resource = "limit_pz"
	LimitCNO     Resource = "limit_cno"
	LimitEVD     Resource = "limit_evd"
	LimitEP      Resource = "limit_ep"
	LimitRSP     Resource = "limit_rsp"
	LimitPSP     Resource = "limit_psp"
	LimitLMR     Resource = "limit_lmr"
	LimitRecvs   Resource = "limit_rpost"
	LimitLMRSize Resource = "limit_size_lmr"
)

func allResources() []Resource {
	return []Resource{LimitIA, LimitPZ, LimitCNO, LimitEVD, LimitEP, LimitRSP, LimitPSP, LimitLMR, LimitRecvs, LimitLMRSize}
}
