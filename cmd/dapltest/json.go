package main

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// The values of "outcome".
const (
	outcomePassed = "Passed"
	outcomeFailed = "Failed"
	outcomeNotRun = "NotRun"
)

// A verdict is the part that every JSON report has.
type verdict struct {
	Outcome string      `json:"outcome"`
	Stage   cause.Stage `json:"stage,omitempty"`
	Cause   cause.Cause `json:"cause,omitempty"`
	Message string      `json:"message,omitempty"`
}

func verdictOf(err error) verdict {
	if err == nil {
		return verdict{Outcome: outcomePassed}
	}
	v := verdict{Outcome: outcomeFailed, Message: err.Error()}
	if f, ok := errors.AsType[*dapltest.Failure](err); ok {
		v.Stage, v.Cause = f.Stage, f.Cause
	}
	return v
}

// A record reports one test.
type record struct {
	Test string `json:"test,omitempty"` // its name in a suite
	Args string `json:"args,omitempty"`
	verdict
	Client    string `json:"client,omitempty"`
	Server    string `json:"server,omitempty"`
	Device    string `json:"device"`
	Transport string `json:"transport"`
	*figures
}

// figures are present only for a test that moved data and passed.
type figures struct {
	StockServer    bool             `json:"stockServer"`
	Operations     int64            `json:"operations"`
	Bytes          int64            `json:"bytes"`
	OperationBytes int              `json:"operationBytes,omitempty"`
	CheckedBytes   int64            `json:"checkedBytes"`
	Elapsed        time.Duration    `json:"elapsedNanoseconds"`
	BitsPerSecond  int64            `json:"bitsPerSecond"`
	Pipeline       int              `json:"pipeline,omitempty"`
	Endpoints      int              `json:"endpoints,omitempty"`
	InFlight       int              `json:"inFlight,omitempty"`
	Warmup         time.Duration    `json:"warmupNanoseconds,omitempty"`
	Latency        dapltest.Latency `json:"latencyNanoseconds"`
	Setup          dapltest.Setup   `json:"setupNanoseconds"`
}

func recordOf(ia *dapl.IA, cmd args.Command, result *dapltest.Result, err error) record {
	attrs := ia.Attributes()
	r := record{
		Args: testArgs(cmd), verdict: verdictOf(err),
		Client: attrs.Addr.String(), Server: cmd.Server, Device: attrs.Device, Transport: attrs.Transport,
	}
	if result != nil && cmd.Mode != args.Quit {
		r.figures = &figures{
			OperationBytes: result.OperationBytes,
			StockServer:    result.StockServer, Operations: result.Operations, Bytes: result.Bytes, CheckedBytes: result.Checked,
			Elapsed: result.Elapsed, BitsPerSecond: result.BitsPerSecond(), Pipeline: result.Pipeline,
			Endpoints: result.Endpoints, InFlight: result.InFlight, Warmup: result.Warmup,
			Latency: result.Latency, Setup: result.Setup,
		}
	}
	return r
}

// testArgs writes what a command does, without where it does it.
func testArgs(cmd args.Command) string {
	if cmd.Mode == "" {
		return ""
	}
	return cmd.With(args.New(cmd.Mode)).String()
}

// printJSON writes one report on one line.
func (p program) printJSON(report any) {
	encoder := json.NewEncoder(p.stdout)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(report); err != nil {
		p.printFailure(err)
	}
}
