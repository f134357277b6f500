package runnerapi

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"time"
)

const (
	// maxMessageBytes leaves room for a node with hundreds of ports.
	maxMessageBytes = 2 << 20
	// ioTimeout is how long an end may take to accept a message, and a runner to send its next heartbeat.
	ioTimeout = 6 * HeartbeatInterval
)

// Conn carries messages. One goroutine may send while another receives.
type Conn struct {
	net.Conn

	lines *bufio.Scanner
}

// NewConn returns a Conn on top of conn.
func NewConn(conn net.Conn) *Conn {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxMessageBytes)
	return &Conn{conn, lines}
}

// Abort closes the connection at once, without the TLS alert that could block. It may be called at any time.
func (c *Conn) Abort() {
	conn := c.Conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	_ = conn.Close() // it may be closed already
}

// Send writes one message.
func (c *Conn) Send(message any) error {
	if err := c.SetWriteDeadline(time.Now().Add(ioTimeout)); err != nil {
		return err
	}
	return json.NewEncoder(c.Conn).Encode(message)
}

// Receive reads one message.
func (c *Conn) Receive(message any) error {
	if !c.lines.Scan() {
		return cmp.Or(c.lines.Err(), io.EOF)
	}
	if err := json.Unmarshal(c.lines.Bytes(), message); err != nil {
		return cmp.Or(c.lines.Err(), err) // a failed read leaves part of a line
	}
	return nil
}
