package runnerapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

const (
	// dialTimeout allows for two lost packets.
	dialTimeout = 5 * time.Second
	// silence is how long a runner may take over a handshake or a ping.
	silence       = 15 * time.Second
	maxReplyBytes = 64 << 10
)

// Client calls one runner. It is safe for concurrent use.
type Client struct {
	address   netip.AddrPort
	transport *http.Transport
}

// NewClient returns a client by which operator calls the runner at address, which must hold runner's key.
func NewClient(operator Identity, runner PublicKey, address netip.AddrPort) (*Client, error) {
	config, err := operator.TLSConfig(runner)
	if err != nil {
		return nil, err
	}
	return &Client{address, &http.Transport{
		DialContext:         dial,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: silence,
		IdleConnTimeout:     time.Minute,
		ForceAttemptHTTP2:   true,
		HTTP2:               KeepAlive(),
	}}, nil
}

// ErrUnreachable marks a TCP connection to a runner that timed out, had no route or was forbidden.
var ErrUnreachable = errors.New("no TCP connection")

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if ctx.Err() == nil && blocked(err) {
		err = fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return conn, err
}

// blocked reports whether a dial's error puts the network at fault, rather than either end.
func blocked(err error) bool {
	if dialErr, ok := errors.AsType[net.Error](err); ok && dialErr.Timeout() {
		return true
	}
	return errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, fs.ErrPermission)
}

// KeepAlive returns the pings by which each end notices, during a long call, that the other's node is lost.
func KeepAlive() *http.HTTP2Config {
	return &http.HTTP2Config{SendPingTimeout: silence, PingTimeout: silence}
}

// Close drops the connections that no call is using.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Run runs job as a client of job.Server.
func (c *Client) Run(ctx context.Context, job Job) (Reply, error) {
	return c.ask(ctx, PathRun, job)
}

// Report describes the port of the server that still listens at job.Server.
func (c *Client) Report(ctx context.Context, job Job) (PortReport, error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	reply, err := c.ask(ctx, PathReport, job)
	return reply.Port, err
}

func (c *Client) ask(ctx context.Context, path string, job Job) (Reply, error) {
	call, err := c.start(ctx, path, job)
	if err != nil {
		return Reply{}, err
	}
	defer call.Close()
	return call.Next()
}

// Serve starts a server for job. The call has two replies; see PathServe.
func (c *Client) Serve(ctx context.Context, job Job) (*Call, error) {
	return c.start(ctx, PathServe, job)
}

func (c *Client) start(ctx context.Context, path string, job Job) (*Call, error) {
	body, err := json.Marshal(job)
	if err != nil {
		return nil, fmt.Errorf("encode job: %w", err)
	}
	target := "https://" + c.address.String() + path
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("call runner at %s: %w", c.address, err)
	}
	// Not through an http.Client, so that a runner cannot redirect the operator.
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("call runner at %s: %w", c.address, err)
	}
	replies := io.LimitReader(response.Body, maxReplyBytes)
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(replies) // whatever arrives adds to the status
		return nil, fmt.Errorf("runner at %s answered %s: %s", c.address, response.Status, bytes.TrimSpace(reason))
	}
	return &Call{c.address, response.Body, json.NewDecoder(replies)}, nil
}

// Call is a job that a runner has accepted.
type Call struct {
	address netip.AddrPort
	body    io.Closer
	replies *json.Decoder
}

// Next waits for the next reply, for as long as the call's context lasts.
func (c *Call) Next() (Reply, error) {
	var reply Reply
	if err := c.replies.Decode(&reply); err != nil {
		return Reply{}, fmt.Errorf("await reply of runner at %s: %w", c.address, err)
	}
	return reply, nil
}

// Close stops the job if it is still running, and interrupts Next.
func (c *Call) Close() { _ = c.body.Close() }
