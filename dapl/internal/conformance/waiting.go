package conformance

import (
	"context"
	"errors"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
)

// shortContext returns a context for a wait that is meant to expire.
func (s *suite) shortContext() context.Context {
	ctx, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
	s.Cleanup(cancel)
	return ctx
}

// waitInBackground returns once a goroutine is blocked in WaitBatch.
func (s *suite) waitInBackground(evd *dapl.EVD, out []dapl.Event) <-chan error {
	s.Helper()
	result := make(chan error, 1)
	go func() {
		_, err := evd.WaitBatch(s.ctx, len(out), out)
		result <- err
	}()
	for s.ctx.Err() == nil {
		if _, err := evd.Poll(nil); errors.Is(err, dapl.InvalidState) {
			return result
		}
		time.Sleep(time.Millisecond)
	}
	s.Fatal("polling was never refused during a wait")
	return nil
}

func waitHonoursThreshold(s *suite) {
	client, server := s.pair(dapl.EPConfig{})
	out := make([]dapl.Event, 3)
	for i := range uint64(3) {
		server.recv(i, nil)
	}
	client.send(0, nil)
	client.send(1, nil)
	_, err := server.received.WaitBatch(s.shortContext(), 3, out)
	s.wantCode(err, dapl.TimeoutExpired)

	result := s.waitInBackground(server.received, out)
	_, err = server.received.Wait(s.ctx)
	s.wantCode(err, dapl.InvalidState)
	client.send(2, nil)
	s.must(<-result)
	for i, e := range out {
		if e.Cookie != uint64(i) || e.Status != dapl.Success {
			s.Fatalf("event %d is %+v; an expired wait must consume nothing", i, e)
		}
	}
}

func closeAbortsWaiter(s *suite) {
	client, _ := s.pair(dapl.EPConfig{})
	result := s.waitInBackground(client.received, make([]dapl.Event, 1))
	client.received.SetWaitable(false)
	s.wantCode(<-result, dapl.InvalidState)

	client.received.SetWaitable(true)
	result = s.waitInBackground(client.received, make([]dapl.Event, 1))
	s.wantCode(client.ia.CloseIfIdle(), dapl.InvalidState)
	s.must(client.ia.Close())
	s.wantCode(<-result, dapl.Aborted)
}

func cnoWakesOnCompletion(s *suite) {
	client, server := s.pair(dapl.EPConfig{})
	cno, err := s.server.ia.NewCNO()
	s.must(err)
	for _, evd := range []*dapl.EVD{server.sent, server.received, server.events} {
		s.must(evd.SetCNO(cno))
	}
	wantWoken := func(want *dapl.EVD, cause func() error) {
		s.Helper()
		_, err := cno.Wait(s.shortContext())
		s.wantCode(err, dapl.TimeoutExpired)
		caused := make(chan error, 1)
		go func() { caused <- cause() }()
		got, err := cno.Wait(s.ctx)
		s.must(errors.Join(err, <-caused))
		if got != want {
			s.Fatal("the CNO returned another EVD than the one with the event")
		}
	}

	for i := range uint64(3) {
		server.recv(i, nil)
		wantWoken(server.received, func() error {
			_, err := client.Post(dapl.Request{Op: dapl.Send})
			return err
		})
		server.wantReceived(i, 0)
		client.wantSent(dapl.Send, 0, 0)
	}
	s.ping(client, server) // waiting directly still works
	wantWoken(server.events, client.Abort)
	s.wantCode(cno.Close(), dapl.InvalidState)
}
