// Package perftest runs a runner's jobs on the programs of linux-rdma's perftest. It needs no cgo, so that
// a runner can be copied into an image that has them.
package perftest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/perftest"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
	"github.com/kubedapl/kubedapl/runner/tool/internal/portrange"
)

const (
	// listenDelay is how long a server gets to listen, or to fail, after it has said that it is waiting.
	listenDelay = 200 * time.Millisecond
	// clientTries covers a server that is slower than that, on a node whose processors are all busy.
	clientTries = 5
)

// Tool is the service.Tool for [runnerapi.ToolPerftest].
type Tool struct {
	// Root holds the machine's sys/, proc/ and dev/.
	Root sysfs.Dir

	gpus gpuAssignment
}

// Serve serves one client.
func (t *Tool) Serve(ctx context.Context, job runnerapi.Job, listening func(netip.AddrPort)) error {
	e, err := t.newEnd(job)
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		at := netip.AddrPortFrom(e.address, uint16(portrange.Take(1)))
		p, err := e.start(ctx, fmt.Sprint("--port=", at.Port()))
		if err != nil {
			return err
		}
		ready := p.await(p.waiting, runnerapi.PrepareTimeout) && !p.await(p.exited, listenDelay)
		if ready {
			listening(at)
		} else {
			p.kill()
		}
		<-p.exited
		if err := e.judge(p); ready || try == portrange.Tries || !hasCause(err, cause.PortInUse) {
			return err
		}
	}
}

// Run runs job as a client of server.
func (t *Tool) Run(ctx context.Context, job runnerapi.Job, server netip.AddrPort) (runnerapi.Measurement, error) {
	e, err := t.newEnd(job)
	if err == nil {
		err = e.checkRoute(server)
	}
	if err != nil {
		return runnerapi.Measurement{}, err
	}
	for try := 1; ; try++ {
		p, err := e.start(ctx, fmt.Sprint("--port=", server.Port()), server.Addr().String())
		if err != nil {
			return runnerapi.Measurement{}, err
		}
		// perftest has no deadlines of its own, and spins for ever on a peer that has gone silent.
		if !p.await(p.connected, e.connectTimeout()) || !p.await(p.exited, e.Longest()+runnerapi.Grace) {
			p.kill()
		}
		<-p.exited
		err = e.judge(p)
		if err == nil {
			return measurement(e.Command, p.output.String())
		}
		if try == clientTries || !foundNoListener(p.output.String()) {
			return runnerapi.Measurement{}, err
		}
		select {
		case <-time.After(time.Duration(try) * listenDelay):
		case <-ctx.Done():
			return runnerapi.Measurement{}, err
		}
	}
}

func (t *Tool) newEnd(job runnerapi.Job) (*end, error) {
	command, err := perftest.Parse(job.Args)
	if err != nil {
		return nil, runnerapi.OpenFailure(cause.Unsupported, err)
	}
	e := &end{Command: command, log: job.Log}
	port, err := e.choosePath(t.Root, job.Adapter)
	if err != nil || command.GPU == nil {
		return e, err
	}
	option, err := t.gpus.option(*command.GPU, port)
	e.options = append(e.options, option)
	return e, err
}

func hasCause(err error, why cause.Cause) bool {
	failure, ok := errors.AsType[*runnerapi.Failure](err)
	return ok && failure.Cause == why
}
