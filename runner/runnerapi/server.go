package runnerapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"
)

const maxJobBytes = 64 << 10

// Engine does a runner's work. Its methods run concurrently, and return soon after ctx ends.
type Engine interface {
	// Serve calls listening once it is ready, and returns when one client has been served.
	Serve(ctx context.Context, job Job, listening func(netip.AddrPort)) *Failure
	// Run runs job as a client.
	Run(ctx context.Context, job Job) Reply
}

// Server answers the operator's calls for one test.
type Server struct {
	Engine Engine
	// Watch, if set, is called before each job. It may take a few seconds.
	Watch    func(context.Context, Job) Watch
	Identity Identity
	// Operator is the only caller that is obeyed.
	Operator PublicKey
	// Test is the UID of the DaplTest.
	Test string
	// Idle is how long to go on without a call, so that a runner does not outlive its operator.
	Idle time.Duration
}

// Serve answers calls on listener until ctx ends or the server has been idle, which are not errors.
func (s Server) Serve(ctx context.Context, listener net.Listener) error {
	config, err := s.Identity.TLSConfig(s.Operator)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	gate := newGate(ctx, s.Test, s.Idle, stop)
	mux := http.NewServeMux()
	jobs := &jobs{Server: s, listening: map[serverID]Watch{}}
	mux.Handle("POST "+PathServe, handler(gate, jobs.serve))
	mux.Handle("POST "+PathRun, handler(gate, jobs.run))
	mux.Handle("POST "+PathReport, handler(gate, jobs.report))
	mux.HandleFunc("GET "+PathPing, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	server := &http.Server{
		Handler: mux, TLSConfig: config, ReadHeaderTimeout: silence, HTTP2: KeepAlive(),
		// The kubelet's probe would be logged as a failed handshake. A real one is reported by the caller.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
	}
	return nil
}

func handler(gate *gate, work func(context.Context, Job, func(Reply))) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var job Job
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxJobBytes)).Decode(&job); err != nil {
			http.Error(w, "decode job: "+err.Error(), http.StatusBadRequest)
			return
		}
		attempt, leave, err := gate.enter(job.Key)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		defer leave()
		ctx, cancel := context.WithCancel(attempt)
		defer cancel()
		defer context.AfterFunc(r.Context(), cancel)()
		work(ctx, job, func(reply Reply) {
			// Interrupted work has no verdict: its failure would be taken for the fabric's.
			if ctx.Err() != nil {
				return
			}
			if errors.Join(json.NewEncoder(w).Encode(reply), http.NewResponseController(w).Flush()) != nil {
				cancel()
			}
		})
	}
}
