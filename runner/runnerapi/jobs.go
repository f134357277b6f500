package runnerapi

import (
	"context"
	"net/netip"
	"sync"

	"github.com/kubedapl/kubedapl/internal/cause"
)

// jobs carries out a Server's calls.
type jobs struct {
	Server

	mu sync.Mutex
	// listening holds the watch of each server that has not ended.
	listening map[serverID]Watch
}

// serverID identifies a server. Ports that share an address may listen on the same number.
type serverID struct {
	port PortID
	at   netip.AddrPort
}

func (j *jobs) serve(ctx context.Context, job Job, send func(Reply)) {
	send(j.watched(ctx, job, func(watch Watch) Reply {
		ctx, cancel := context.WithTimeout(ctx, job.Timeout+2*Grace)
		defer cancel()
		id := serverID{port: job.Adapter.PortID}
		defer func() { j.forget(id, watch) }()
		return Reply{Failure: j.Engine.Serve(ctx, job, func(at netip.AddrPort) {
			id.at = at
			j.mu.Lock()
			j.listening[id] = watch
			j.mu.Unlock()
			send(Reply{Listening: at})
		})}
	}))
}

func (j *jobs) run(ctx context.Context, job Job, send func(Reply)) {
	send(j.watched(ctx, job, func(Watch) Reply {
		ctx, cancel := context.WithTimeout(ctx, job.Timeout)
		defer cancel()
		return j.Engine.Run(ctx, job)
	}))
}

func (j *jobs) report(_ context.Context, job Job, send func(Reply)) {
	j.mu.Lock()
	watch := j.listening[serverID{job.Adapter.PortID, job.Server}]
	j.mu.Unlock()
	var reply Reply
	if watch != nil {
		reply.Port = watch.Report(true)
	}
	send(reply)
}

// watched does work unless it would disturb other traffic, and adds the port's report to its reply.
func (j *jobs) watched(ctx context.Context, job Job, work func(Watch) Reply) Reply {
	watch := FixedWatch(PortReport{})
	if j.Watch != nil {
		watch = j.Watch(ctx, job)
	}
	defer watch.Close()
	if job.Heavy && watch.Busy() {
		busy := &Failure{Stage: cause.StageOpen, Cause: cause.Busy, Message: "the port is carrying other traffic; run the test again when it is idle"}
		return Reply{Failure: busy, Port: watch.Report(false)}
	}
	reply := work(watch)
	reply.Port = watch.Report(reply.Failure != nil)
	return reply
}

// forget leaves alone a later server that has taken over the address.
func (j *jobs) forget(id serverID, watch Watch) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.listening[id] == watch {
		delete(j.listening, id)
	}
}
