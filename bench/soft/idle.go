package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/bench/internal/measure"
	"github.com/kubedapl/kubedapl/bench/internal/tool"
	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/provider"
)

const (
	idleServerCommand = "idle-server"
	idleConnections   = 1000
	idlePort          = 7471
	idleTime          = 2 * time.Second
)

// An idleCost is what a server pays for connections that have each carried a message.
type idleCost struct{ KiBEach, CPUPercent float64 }

func idleRows() []measure.Row {
	series := func(pick func(idleCost) float64) *measure.Series {
		return &measure.Series{Name: "ours", Measure: func(ctx context.Context) (float64, error) {
			cost, err := measureIdle(ctx)
			return pick(cost), err
		}}
	}
	return []measure.Row{
		{
			Name: "1,000 idle connections, resident memory", Unit: "KiB each",
			Ours: series(func(c idleCost) float64 { return c.KiBEach }), Target: measure.AtMost(64),
		},
		{
			Name: "1,000 idle connections, CPU", Unit: "% of a core",
			Ours: series(func(c idleCost) float64 { return c.CPUPercent }), Target: measure.AtMost(0.1),
		},
	}
}

// measureIdle is the client. The server is a new process, whose heap has no room to spare.
func measureIdle(ctx context.Context) (cost idleCost, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return cost, err
	}
	server, err := tool.Local(ctx, self, idleServerCommand)
	if err != nil {
		return cost, err
	}
	client, err := newIdlePeer()
	if err != nil {
		return cost, err
	}
	defer client.ia.Close()
	for server.Output() == "" && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	for i := 0; i < idleConnections && err == nil; i++ {
		err = client.connect(ctx)
	}
	if err != nil {
		cancel()
	}
	if err = errors.Join(err, server.Wait()); err != nil {
		return cost, fmt.Errorf("%w; the server printed: %s", err, server.Output())
	}
	return cost, json.Unmarshal([]byte(server.Output()), &cost)
}

// serveIdle prints an empty line once it listens, and then its idleCost.
func serveIdle(ctx context.Context) error {
	server, err := newIdlePeer()
	if err != nil {
		return err
	}
	requests, err := server.ia.NewEVD(8, dapl.RequestEvents)
	if err != nil {
		return err
	}
	if _, err := server.ia.Listen(idlePort, requests); err != nil {
		return err
	}
	before, err := residentKiB()
	fmt.Println()
	for i := 0; i < idleConnections && err == nil; i++ {
		err = server.accept(ctx, requests)
	}
	if err != nil {
		return err
	}
	start := processorTime()
	time.Sleep(idleTime)
	busy := processorTime() - start
	after, err := residentKiB()
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(idleCost{(after - before) / idleConnections, 100 * busy.Seconds() / idleTime.Seconds()})
}

// An idlePeer has what its connections share.
type idlePeer struct {
	ia      *dapl.IA
	config  dapl.EPConfig
	message []dapl.Segment
}

func newIdlePeer() (*idlePeer, error) {
	const size, depth = 64 << 10, 64
	ia, err := provider.Open(plainIA)
	if err != nil {
		return nil, err
	}
	pz, err := ia.NewPZ()
	if err != nil {
		return nil, err
	}
	completions, err := ia.NewEVD(2*depth, dapl.CompletionEvents)
	if err != nil {
		return nil, err
	}
	memory, err := pz.Alloc(size, dapl.LocalWrite)
	if err != nil {
		return nil, err
	}
	config := dapl.EPConfig{PZ: pz, RequestEVD: completions, RecvEVD: completions, MaxRequests: depth, MaxRecvs: depth}
	return &idlePeer{ia, config, []dapl.Segment{memory.Segment(0, size)}}, nil
}

func (e *idlePeer) connect(ctx context.Context) error {
	ep, err := e.ia.NewEP(e.config)
	if err != nil {
		return err
	}
	if _, err := ep.Connect(ctx, netip.MustParseAddr(loopback), idlePort, nil); err != nil {
		return err
	}
	if _, err := ep.Post(dapl.Request{Op: dapl.Send, Segments: e.message}); err != nil {
		return err
	}
	return e.awaitMessage(ctx)
}

func (e *idlePeer) accept(ctx context.Context, requests *dapl.EVD) error {
	request, err := requests.Wait(ctx)
	if err != nil {
		return err
	}
	ep, err := e.ia.NewEP(e.config)
	if err != nil {
		return err
	}
	if _, err := ep.PostRecv(dapl.Recv{Segments: e.message}); err != nil {
		return err
	}
	if err := request.CR.Accept(ctx, ep, nil); err != nil {
		return err
	}
	return e.awaitMessage(ctx)
}

func (e *idlePeer) awaitMessage(ctx context.Context) error {
	event, err := e.config.RecvEVD.Wait(ctx)
	if err == nil && event.Status != dapl.Success {
		err = fmt.Errorf("a message ended with: %v", event.Status)
	}
	return err
}

var residentLine = regexp.MustCompile(`VmRSS:\s+(\d+) kB`)

func residentKiB() (float64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	return tool.Figure(residentLine, string(status))
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
