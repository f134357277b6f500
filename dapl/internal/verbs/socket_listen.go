//go:build cgo

package verbs

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/dapl/internal/acceptor"
	"github.com/kubedapl/kubedapl/dapl/internal/contain"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

const (
	// requestTimeout is how long a peer that has connected may take to send its request.
	requestTimeout = 10 * time.Second
	// confirmTimeout is how long it may take to confirm the reply.
	confirmTimeout = 30 * time.Second
	// maxUnread is how many requests a listener reads at once; more wait in the kernel.
	maxUnread = 1024
)

type socketListener struct {
	*acceptor.Acceptor
	tcp       *net.TCPListener
	qualifier uint64
	stop      context.CancelFunc
}

func (cm *socketCM) listen(qualifier uint64, handle func(transport.ConnRequest)) (transport.Listener, error) {
	var port uint16
	if qualifier != 0 {
		if port = socketPort(qualifier); port == 0 {
			return nil, wrap(syscall.EINVAL, "with cm=socket, qualifier %d would be TCP port 0; choose another", qualifier)
		}
	}
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(cm.device.settings.addr, port)))
	if err != nil {
		return nil, err
	}
	if qualifier == 0 {
		qualifier = uint64(tcp.Addr().(*net.TCPAddr).AddrPort().Port() - socketPortOffset)
	}
	ctx, stop := context.WithCancel(context.Background())
	l := &socketListener{acceptor.New(tcp), tcp, qualifier, stop}
	cm.handshakes.Go(contain.Func(func() { cm.serve(ctx, l.Acceptor, handle) }))
	return l, nil
}

func (l *socketListener) Qualifier() uint64 { return l.qualifier }

func (l *socketListener) Close() error {
	l.stop()
	return l.tcp.Close()
}

func (cm *socketCM) serve(ctx context.Context, from *acceptor.Acceptor, handle func(transport.ConnRequest)) {
	unread := make(chan struct{}, maxUnread)
	for {
		conn := from.Accept(ctx)
		if conn == nil {
			return
		}
		unread <- struct{}{}
		cm.handshakes.Go(contain.Func(func() {
			defer func() { <-unread }()
			r := &socketRequest{socketConn: socketConn{conn: conn}}
			r.outOfBand = !cm.device.settings.ownsAddr
			if r.read(ctx) {
				handle(r)
			} else {
				r.close()
			}
		}))
	}
}

// A socketRequest is a peer's request and, once accepted, the accepting end.
type socketRequest struct {
	socketConn
	request message
	reply   []byte
}

// read reports whether a well-formed request came in time.
func (r *socketRequest) read(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := readWithin(ctx, r.conn, func() (err error) {
		r.request, err = readMessage(r.conn)
		return err
	})
	return err == nil && r.request.op == opRequest
}

func (r *socketRequest) Peer() netip.AddrPort {
	peer := r.conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(peer.Addr().Unmap(), peer.Port())
}

func (r *socketRequest) PrivateData() []byte { return r.request.data }

func (r *socketRequest) Reject(privateData []byte) error {
	defer r.close()
	// This fails only if the peer has given up, and then no rejection is needed.
	_ = r.send(message{op: opReject, data: privateData})
	return nil
}

func (r *socketRequest) Accept(with transport.QP, privateData []byte) error {
	r.qp, r.reply = with.(*qp), slices.Clone(privateData)
	r.qp.start(r)
	return nil
}

func (r *socketRequest) establish(ctx context.Context) transport.ConnEvent {
	var err error
	if r.settings, err = r.qp.device.currentSettings(); err == nil {
		err = r.connectQP(r.request.endpoint)
	}
	if err != nil {
		_ = r.send(message{op: opRefuse, data: encodeRefusal(err)}) // or the peer would think that nothing listens
		return failed(transport.AcceptFailed, err)
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	var got [len(confirmation)]byte
	err = r.sendEndpoint(opReply, r.reply)
	if err == nil {
		err = readWithin(ctx, r.conn, func() error {
			_, err := io.ReadFull(r.conn, got[:])
			return err
		})
	}
	if err == nil && [2]byte(got[atOp:]) != [2]byte(confirmation[atOp:]) {
		err = malformed("% x for a confirmation", got)
	}
	if err != nil {
		return r.tcpFailed(transport.AcceptFailed, wrap(err, "complete the handshake (did the peer give up?)"))
	}
	r.watch()
	return transport.ConnEvent{Kind: transport.Established}
}
