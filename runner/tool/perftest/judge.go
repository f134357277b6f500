package perftest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// A sign is a line of perftest's that tells why it failed.
type sign struct {
	pattern *regexp.Regexp
	stage   cause.Stage
	cause   cause.Cause
	// only limits it to some ends.
	only func(*end) bool
	// byPeer is set if it shows only that the other end has gone.
	byPeer bool
	// race is set if it shows only that the client was too early.
	race bool
}

func line(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?m)^.*(?:` + pattern + `).*$`) }

func usesGPU(e *end) bool { return e.GPU != nil }
func onRoCE(e *end) bool  { return e.roce }
func onIWARP(e *end) bool { return e.iwarp }

var (
	noListener = line(`Couldn't connect to|Unexpected CM event bl blka 8\b`) // 8 is RDMA_CM_EVENT_REJECTED
	peerGone   = line(`Unable to (read|write) (from|to) socket|Failed to exchange data|Failed to sync|Failed to close connection`)
)

// signs are in order of precedence, since one failure leads to several messages.
var signs = []sign{
	{pattern: line(`Unsupported memory type|(unrecognized|ambiguous).*use_cuda|cu[A-Z]\w+.*(returned|error)|init GPU|support CUDA|No such device ID|DMA-BUF is not|allocate MR`),
		stage: cause.StageOpen, cause: cause.GPUMemory, only: usesGPU},
	{pattern: line(`unrecognized option|invalid option|Parser function|error while loading shared`), stage: cause.StageOpen, cause: cause.Unsupported},
	{pattern: line(`Couldn't listen|rdma_bind_addr failed|rdma_listen failed`), stage: cause.StageOpen, cause: cause.PortInUse},
	{pattern: line(`Port number \d+ state is`), stage: cause.StageOpen, cause: cause.LinkDown},
	{pattern: line(`No IB devices|Did not detect devices|IB device \S+ not found|Unable to find the Infiniband`), stage: cause.StageOpen, cause: cause.DriverMismatch},
	{pattern: line(`Couldn't allocate MR`), stage: cause.StageOpen, cause: cause.Memlock},
	{pattern: line(`Couldn't create CQ|Unable to create QP|Failed to create QP|Couldn't allocate PD`), stage: cause.StageOpen, cause: cause.Resources},
	{pattern: line(`Incompatibility issue with GID`), stage: cause.StageOpen, cause: cause.NoAddress},
	// These are of enum ibv_wc_status: retries exceeded, a flush, and the errors of a response.
	{pattern: line(`Failed status 12:`), stage: cause.StageTransfer, cause: cause.Timeout},
	{pattern: line(`Failed status 5:`), stage: cause.StageTransfer, cause: cause.PeerLost},
	{pattern: line(`Failed status (7|9|20):`), stage: cause.StageTransfer, cause: cause.TransferError},
	{pattern: line(`Failed status \d+:`), stage: cause.StageTransfer, cause: cause.Internal},
	// This is where the kernel asks for the peer's MAC address.
	{pattern: line(`Failed to modify QP \S+ to RTR`), stage: cause.StageResolve, cause: cause.Unreachable, only: onRoCE},
	// With rdma_cm, the server listens for the data connections only after telling its client to make them. The client's own retry crashes.
	{pattern: line(`Failed to connect through RDMA CM|RDMA_CM_EVENT_REJECTED`), stage: cause.StageConnect, cause: cause.Refused, only: onIWARP, race: true},
	{pattern: noListener, stage: cause.StageConnect, cause: cause.Refused, only: onIWARP},
	{pattern: noListener, stage: cause.StageConnect, cause: cause.PodNetwork},
	{pattern: line(`times ADDR_ERROR|[Uu]nexpected CM event|CM event error`), stage: cause.StageConnect, cause: cause.Unreachable, only: onIWARP},
	{pattern: peerGone, stage: cause.StageExchange, cause: cause.PeerLost, only: onIWARP},
	{pattern: peerGone, stage: cause.StageExchange, cause: cause.PodNetwork, byPeer: true},
}

func foundNoListener(output string) bool { return noListener.MatchString(output) }

// judge returns the failure, if any, of a process that has exited. What it does not recognise is never the fabric's.
func (e *end) judge(p *process) error {
	if p.err == nil {
		return nil
	}
	output := p.output.String()
	for _, s := range signs {
		if matched := s.pattern.FindString(output); matched != "" && (s.only == nil || s.only(e)) {
			return &runnerapi.Failure{Stage: s.stage, Cause: s.cause, Message: e.Program() + ": " + matched, CausedByPeer: s.byPeer, Race: s.race}
		}
	}
	failure := &runnerapi.Failure{Stage: cause.StageConnect, Message: e.Program() + " did not connect in time"}
	switch {
	case !p.killed:
		output = strings.TrimSpace(output)
		return runnerapi.OpenFailure(cause.Internal, fmt.Errorf("%s: %w: %s", e.Program(), p.err, output[strings.LastIndex(output, "\n")+1:]))
	case strings.Contains(output, tableHeading):
		failure.Stage, failure.Cause, failure.Message = cause.StageTransfer, cause.Timeout, e.Program()+" did not finish in time"
	case e.GPU != nil && strings.Contains(output, "CUDA"):
		failure.Stage, failure.Cause = cause.StageOpen, cause.GPUMemory
	case e.iwarp:
		// On siw, a few in a hundred of perftest's connections stall on a healthy link.
		failure.Cause, failure.Race = cause.Timeout, e.software
	default:
		failure.Cause = cause.PodNetwork
	}
	return failure
}
