package monitor

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/monitorapi"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	// callTimeout bounds connecting to an agent, and each of its reports.
	callTimeout = 30 * time.Second
	redialPause = 2 * time.Second
	// quietFor is how long an agent may be out of reach, as while it restarts, before that is logged.
	quietFor = time.Minute
	// replaceAfter is the least age at which a pod that lacks a device is replaced, by when its node has found them all.
	replaceAfter = time.Minute
)

// A session keeps a connection to one agent.
type session struct {
	agents  *agents
	pod     metav1.ObjectMeta
	node    string
	address netip.AddrPort
	stop    context.CancelFunc
	// version is that of the assignment, and belongs to the goroutine of the rounds.
	version int

	assignment atomic.Pointer[monitorapi.Assignment]
	reassigned chan struct{}
	asked      chan chan<- reply
	// idle is set while it is connected, and owes no report.
	idle atomic.Bool
	// verified is the key of the process whose token has been reviewed.
	verified runnerapi.PublicKey
}

func (a *agents) newSession(pod *corev1.Pod, stop context.CancelFunc) *session {
	return &session{
		agents: a, node: pod.Spec.NodeName, address: addressOf(pod), stop: stop, version: -1,
		pod:        metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, CreationTimestamp: pod.CreationTimestamp},
		reassigned: make(chan struct{}, 1), asked: make(chan chan<- reply, 1),
	}
}

func (s *session) assign(assignment monitorapi.Assignment) {
	s.assignment.Store(&assignment)
	select {
	case s.reassigned <- struct{}{}:
	default:
	}
}

// ask reports whether the session will send a reply. There must be room for that.
func (s *session) ask(replies chan<- reply) bool {
	if !s.idle.Swap(false) {
		return false
	}
	select {
	case s.asked <- replies:
		return true
	default: // the last connection ended before it took the last request
		return false
	}
}

func (s *session) run(ctx context.Context) {
	for reached, logged := time.Now(), false; ; {
		conn, err := s.connect(ctx)
		if err == nil {
			err = s.serve(ctx, conn)
			reached, logged = time.Now(), false
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(redialPause):
		}
		if !logged && time.Since(reached) > quietFor {
			log.FromContext(ctx).Info("Cannot reach the agent; check its node, its log, and that firewalls let the operator call it",
				"address", s.address, "reason", err.Error())
			logged = true
		}
	}
}

func (s *session) connect(ctx context.Context) (*runnerapi.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return s.agents.dialer.Connect(ctx, s.address, func(agent runnerapi.Credentials) error {
		if agent.Key != s.verified {
			if err := s.agents.tokens.Verify(ctx, s.pod.UID, agent.Token); err != nil {
				return err
			}
			s.verified = agent.Key
		}
		return nil
	})
}

// serve returns only with an error, which is ctx's if that has ended.
func (s *session) serve(ctx context.Context, conn *runnerapi.Conn) error {
	defer conn.Abort()
	defer context.AfterFunc(ctx, conn.Abort)()
	defer s.idle.Store(false)
	var sent *monitorapi.Assignment
	for s.idle.Store(true); ; {
		if next := s.assignment.Load(); next != sent {
			if err := conn.Send(monitorapi.Request{Assign: next}); err != nil {
				return fmt.Errorf("send its assignment: %w", err)
			}
			sent = next
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.reassigned:
		case replies := <-s.asked:
			report, err := reportOf(conn)
			s.idle.Store(err == nil)
			if replies <- (reply{s.node, report}); err != nil {
				return fmt.Errorf("get its report: %w", err)
			}
			s.replaceIfOutdated(ctx, report)
		}
	}
}

func reportOf(conn *runnerapi.Conn) (*monitorapi.Report, error) {
	if err := errors.Join(conn.SetReadDeadline(time.Now().Add(callTimeout)), conn.Send(monitorapi.Request{Report: true})); err != nil {
		return nil, err
	}
	var report monitorapi.Report
	if err := conn.Receive(&report); err != nil {
		return nil, err
	}
	return &report, nil
}

// replaceIfOutdated deletes a pod that cannot open a port, since it has only the devices that its node had when
// it was admitted. If the next pod lacks the same ones, it is the image that lacks their driver.
func (s *session) replaceIfOutdated(ctx context.Context, report *monitorapi.Report) {
	if time.Since(s.pod.CreationTimestamp.Time) < replaceAfter {
		return
	}
	var lacking []string
	for _, port := range report.Ports {
		if port.Obstacle.Cause == cause.DriverMismatch {
			lacking = append(lacking, port.Slot)
		}
	}
	if len(lacking) == 0 {
		if !slices.ContainsFunc(report.Ports, func(port monitorapi.PortReport) bool { return !port.Endpoint.Address.IsValid() }) && len(report.Ports) > 0 {
			s.agents.replacedFor.Delete(s.node)
		}
		return
	}
	slices.Sort(lacking)
	if last, _ := s.agents.replacedFor.Swap(s.node, fmt.Sprint(lacking)); last == fmt.Sprint(lacking) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := s.agents.client.Delete(ctx, &corev1.Pod{ObjectMeta: s.pod}, client.Preconditions{UID: &s.pod.UID})
	if client.IgnoreNotFound(err) != nil {
		s.agents.replacedFor.Delete(s.node)
		log.FromContext(ctx).Error(err, "Cannot replace an agent that lacks a device")
		return
	}
	log.FromContext(ctx).Info("Replaced an agent that lacked devices", "slots", lacking)
}
