package fakenode

import (
	"context"
	"net"
)

// uplink is a runner's listener, whose connections carry nothing once its node is lost.
type uplink struct {
	net.Listener

	runner *runner
}

func (u uplink) Accept() (net.Conn, error) {
	conn, err := u.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return uplinkConn{conn, u.runner}, nil
}

type uplinkConn struct {
	net.Conn

	runner *runner
}

func (c uplinkConn) lost() bool { return c.runner.isLost(c.runner.node) }

func (c uplinkConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.lost() {
			return n, err
		}
	}
}

func (c uplinkConn) Write(p []byte) (int, error) {
	if c.lost() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// Close on a lost node is put off, since the other end would notice it.
func (c uplinkConn) Close() error {
	if c.lost() {
		context.AfterFunc(c.runner.wanted, func() { _ = c.Conn.Close() })
		return nil
	}
	return c.Conn.Close()
}
