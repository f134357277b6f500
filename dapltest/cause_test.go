package dapltest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/internal/cause"
)

func handshake(event dapl.EventKind, errs ...error) error {
	return &dapl.Error{Code: dapl.InvalidAddress, Stage: dapl.StageConnect, Event: event, Err: errors.Join(errs...)}
}

func call(code dapl.Code, err error) error {
	return fmt.Errorf("in a step: %w", &dapl.Error{Code: code, Stage: dapl.StageTransfer, Err: err})
}

func TestCauses(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want cause.Cause
	}{
		"no answer to ARP":             {handshake(dapl.Unreachable, syscall.ETIMEDOUT), cause.Unreachable},
		"no route":                     {handshake(dapl.Unreachable, syscall.ENETUNREACH), cause.Unreachable},
		"no answer to SYN":             {handshake(dapl.Unreachable, context.DeadlineExceeded), cause.Unreachable},
		"no answer to a request":       {handshake(dapl.TimedOut, context.DeadlineExceeded), cause.Timeout},
		"the peer left a handshake":    {handshake(dapl.AcceptFailed, io.EOF), cause.PeerLost},
		"nothing listens":              {handshake(dapl.NonPeerRejected, syscall.ECONNRESET), cause.Refused},
		"TCP on the pod network":       {handshake(dapl.Unreachable, syscall.EHOSTUNREACH, dapl.ErrOutOfBand), cause.PodNetwork},
		"a timeout on the pod network": {handshake(dapl.TimedOut, context.DeadlineExceeded, dapl.ErrOutOfBand), cause.PodNetwork},
		"no descriptor to dial with":   {handshake(dapl.Unreachable, syscall.EMFILE, dapl.ErrOutOfBand), cause.Resources},
		"no file to accept with":       {handshake(dapl.AcceptFailed, syscall.ENFILE), cause.Resources},
		"no memory to resolve with":    {handshake(dapl.Unreachable, syscall.ENOMEM), cause.Resources},
		"the address was removed":      {handshake(dapl.Unreachable, syscall.EADDRNOTAVAIL), cause.NoAddress},
		"two IP families":              {handshake(dapl.Unreachable, syscall.EAFNOSUPPORT), cause.NoAddress},
		"a link-local GID":             {handshake(dapl.Unreachable, dapl.ErrNoAddress, syscall.ETIMEDOUT), cause.NoAddress},
		"a post on a broken siw":       {call(dapl.InternalError, syscall.ENOTCONN), cause.PeerLost},
		"a full queue":                 {call(dapl.InsufficientResources, errors.New("full")), cause.Resources},
		"an unknown error":             {call(dapl.InternalError, errors.New("new")), cause.Internal},
		"a broken connection": {
			&dapl.Error{Code: dapl.Aborted, Stage: dapl.StageTransfer, Event: dapl.Broken, Err: syscall.ENODEV}, cause.PeerLost,
		},
	} {
		if got := CauseOf(c.err); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyErrorsOfAPathBlameTheFabric(t *testing.T) {
	ofAPath := map[syscall.Errno]bool{
		syscall.ETIMEDOUT: true, syscall.EHOSTUNREACH: true, syscall.EHOSTDOWN: true, syscall.ENETUNREACH: true, syscall.ENETDOWN: true,
		syscall.ENODATA: true, syscall.ECONNABORTED: true, syscall.ECONNRESET: true, syscall.ENOTCONN: true, syscall.EPIPE: true,
	}
	for errno := syscall.Errno(1); errno < 140; errno++ {
		for _, err := range []error{
			errno, call(dapl.InternalError, errno), handshake(dapl.Unreachable, errno), handshake(dapl.AcceptFailed, errno), handshake(dapl.Broken, errno),
		} {
			if got := CauseOf(err); (got.Class() == cause.Fabric) != ofAPath[errno] {
				t.Errorf("%v: got %s", err, got)
			}
		}
	}
}

func TestTimeoutInAHandshakeBlamesItsNetwork(t *testing.T) {
	for _, c := range []struct {
		why, err error
		want     cause.Cause
	}{
		{causeErrorf(cause.Timeout, "nothing moved"), handshake(dapl.Disconnected, context.Canceled), cause.Timeout},
		{causeErrorf(cause.Timeout, "nothing moved"), handshake(dapl.Disconnected, context.Canceled, dapl.ErrOutOfBand), cause.PodNetwork},
		{context.Canceled, handshake(dapl.Disconnected, context.Canceled, dapl.ErrOutOfBand), cause.Canceled},
	} {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(c.why)
		if got := CauseOf(handshakeFailure(ctx, c.err)); got != c.want {
			t.Errorf("%v, %v: got %s, want %s", c.why, c.err, got, c.want)
		}
	}
}

func TestServerWithoutDescriptorsSaysSoAndRecovers(t *testing.T) {
	server := startServer(t, longTimeout)
	peer, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(peer)
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 3, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	var session Session
	if err = syscall.Connect(peer, &syscall.SockaddrInet4{Addr: server.addr.Addr().As4(), Port: testPort}); err == nil {
		session = <-server.sessions
	}
	if err := errors.Join(err, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, session.Err, cause.StageConnect, cause.Resources, "ulimit -n")
	server.pass(t, shortTest)
}
