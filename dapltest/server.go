package dapltest

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A ServerConfig describes a [Server].
type ServerConfig struct {
	// Port is where clients connect. Zero picks a free one from 63001 to 64500.
	Port int
	// Timeout is how long a client may make no progress. Zero is [args.DefaultTimeout].
	// Our own client can ask for less.
	Timeout time.Duration
	// OnSession, if not nil, is called for each client once it has gone and its resources are free.
	// Calls do not overlap.
	OnSession func(Session)
}

// A Session describes one client and the outcome of its command.
type Session struct {
	// Client is zero if the server had no descriptor with which to accept it.
	Client netip.AddrPort
	// Command is what it asked for. The mode is empty if it did not get that far.
	Command args.Command
	// Err is nil or a [*Failure].
	Err error
}

// A Server runs the other end of its clients' tests, several at a time. Nothing that a client does
// ends it, except mode Q.
type Server struct {
	ia       *dapl.IA
	config   ServerConfig
	addr     netip.AddrPort
	listener closeStack
	psp      *dapl.PSP
	requests *dapl.EVD
	ports    *portRange
	budget   *budget

	reporting sync.Mutex
}

// Listen returns a server that clients can connect to. They are answered once Serve is called.
func Listen(ia *dapl.IA, config ServerConfig) (_ *Server, err error) {
	config.Timeout = cmp.Or(config.Timeout, args.DefaultTimeout)
	s := &Server{ia: ia, config: config, budget: newBudget()}
	defer func() {
		s.listener.closeOnError(&err)
		err = withEnds("", describeEnd(ia), err)
	}()
	s.requests, err = ia.NewEVD(MaxClients, dapl.RequestEvents)
	if err = s.listener.track(s.requests, err); err != nil {
		return nil, err
	}
	s.psp, err = listenAt(ia, config.Port, s.requests)
	if err = s.listener.track(s.psp, err); err != nil {
		if CauseOf(err) == cause.PortInUse {
			err = fmt.Errorf("%w; stop the other server, or choose another port with -n", err)
		}
		return nil, err
	}
	s.addr = netip.AddrPortFrom(ia.Attributes().Addr, uint16(s.psp.Qualifier()))
	s.ports = newPortRange(config.Port)
	return s, nil
}

// Addr returns where the server listens.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// Serve answers clients until one asks it to quit, when it lets running tests finish, or until
// ctx ends, when it stops them. Both return nil. It frees all that the server made on its adapter.
func (s *Server) Serve(ctx context.Context) error {
	accepting, quit := context.WithCancel(ctx)
	defer quit()
	var sessions sync.WaitGroup
	defer sessions.Wait()
	for outOfResources := false; ; {
		cr, err := awaitRequest(accepting, s.requests, s.psp)
		if err != nil && accepting.Err() == nil && CauseOf(err) == cause.Resources {
			if !outOfResources { // once for each shortage
				s.report(Session{Err: failed(cause.StageConnect, err)})
			}
			outOfResources = true
			continue
		}
		outOfResources = false
		if err != nil {
			if accepting.Err() != nil {
				err = nil
			}
			return withEnds("", describeEnd(s.ia), failed(cause.StageConnect, cmp.Or(err, s.listener.Close())))
		}
		if err := s.budget.reserve(usage{clients: 1}); err != nil {
			_ = cr.Close() // a client that has left already needs no answer
			s.report(Session{Client: cr.Peer(), Err: failed(cause.StageConnect, err)})
			continue
		}
		sessions.Go(func() {
			session := s.serve(ctx, cr)
			s.budget.release(usage{clients: 1})
			if session.Command.Mode == args.Quit {
				quit()
			}
			s.report(session)
		})
	}
}

func (s *Server) report(session Session) {
	if s.config.OnSession == nil {
		return
	}
	var client string
	if session.Client.IsValid() {
		client = session.Client.Addr().String()
	}
	session.Err = withEnds(client, describeEnd(s.ia), session.Err)
	s.reporting.Lock()
	defer s.reporting.Unlock()
	s.config.OnSession(session)
}
