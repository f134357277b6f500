package runnerapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/internal/version"
)

// dialTimeout allows for two lost packets.
const dialTimeout = 5 * time.Second

var (
	// ErrUnreachable marks a TCP connection to a runner that timed out, had no route or was forbidden.
	ErrUnreachable = errors.New("no TCP connection")
	// ErrVersion marks a runner that speaks another version of the protocol.
	ErrVersion = errors.New("another protocol version")
)

// Credentials are what a runner shows of itself. It made the key when it started, and has proved that it holds it.
type Credentials struct {
	Key   PublicKey
	Token string
}

// Dialer opens the operator's sessions with runners. It is safe for concurrent use.
type Dialer struct{ config *tls.Config }

// NewDialer returns a Dialer that speaks as operator.
func NewDialer(operator Identity) (*Dialer, error) {
	config, err := operator.tlsConfig()
	if err != nil {
		return nil, err
	}
	config.InsecureSkipVerify = true // a runner's key has no chain of trust; Dial has its Credentials verified
	// The default adds ML-KEM, whose large stack frames count when every runner is called at once. No secret outlives a test.
	config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256}
	return &Dialer{config}, nil
}

// Dial begins round with the runner at address, unless verify refuses it.
func (d *Dialer) Dial(ctx context.Context, address netip.AddrPort, round Round, verify func(Credentials) error) (*Session, error) {
	conn, err := d.Connect(ctx, address, verify)
	if err == nil {
		s := &Session{conn: conn}
		if _, err = s.exchange(ctx, Request{Begin: &round}); err == nil {
			return s, nil
		}
		s.Close()
	}
	return nil, fmt.Errorf("call runner at %s: %w", address, err)
}

// Connect completes the handshake with the pod at address, unless verify refuses it.
func (d *Dialer) Connect(ctx context.Context, address netip.AddrPort, verify func(Credentials) error) (*Conn, error) {
	tcp, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address.String())
	if err != nil {
		if ctx.Err() == nil && blocked(err) {
			err = fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		return nil, err
	}
	secure := tls.Client(tcp, d.config)
	conn := NewConn(secure)
	pod, err := handshake(ctx, conn, secure)
	if err == nil {
		err = verify(pod)
	}
	if err != nil {
		conn.Abort()
		return nil, err
	}
	return conn, nil
}

func handshake(ctx context.Context, conn *Conn, secure *tls.Conn) (Credentials, error) {
	defer context.AfterFunc(ctx, conn.Abort)()
	if err := secure.SetDeadline(time.Now().Add(HandshakeTimeout)); err != nil {
		return Credentials{}, err
	}
	var hello Hello
	if err := conn.Receive(&hello); err != nil {
		return Credentials{}, fmt.Errorf("handshake: %w", err)
	}
	if hello.Version != Version {
		return Credentials{}, fmt.Errorf("%w: the runner, of release %.32q, speaks %d, and the operator, of release %q, speaks %d",
			ErrVersion, hello.Release, hello.Version, version.Release, Version)
	}
	key, err := peerKey(secure.ConnectionState())
	return Credentials{key, hello.Token}, err
}

// blocked reports whether a dial's error puts the network at fault, rather than either end.
func blocked(err error) bool {
	if dialErr, ok := errors.AsType[net.Error](err); ok && dialErr.Timeout() {
		return true
	}
	return errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, fs.ErrPermission)
}
