package deviceplugin

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	corev1 "k8s.io/api/core/v1"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	// kubeletTimeout bounds each call to the kubelet, and the wait for its call in return.
	kubeletTimeout = 30 * time.Second
	// registerInterval is short because pods that a rebooted kubelet admits before we are back fail.
	registerInterval = 250 * time.Millisecond

	socketPrefix = "kubedapl-"
)

// An endpoint keeps one resource registered with the kubelet.
type endpoint struct {
	resource  corev1.ResourceName
	dir       string // the kubelet's device-plugins folder
	resources *latest[resourceSet]
	cdi       *cdiSpec
	watched   atomic.Bool // the kubelet is listening
}

// run serves the resource until ctx ends. A restarting kubelet closes its stream and deletes our
// socket, so the end of the stream is the signal to start over.
func (e *endpoint) run(ctx context.Context) {
	failures := newFailureLog(ctx, "Serve "+string(e.resource))
	for {
		failures.note(e.serve(ctx, func() { failures.note(nil) }))
		select {
		case <-ctx.Done():
			return
		case <-time.After(registerInterval):
		}
	}
}

// serve listens and registers, then returns when the kubelet has gone.
func (e *endpoint) serve(ctx context.Context, registered func()) error {
	name := e.socketName()
	socket := filepath.Join(e.dir, name)
	if err := os.Remove(socket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove the stale socket: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return fmt.Errorf("listen in the kubelet's folder: %w", err)
	}
	// Closing unlinks the socket, and must not be left until after the next one is made.
	defer func() { _ = listener.Close() }()

	session, end := context.WithCancelCause(ctx)
	defer end(nil)
	unwatched := time.AfterFunc(kubeletTimeout, func() {
		end(fmt.Errorf("the kubelet did not ask for the devices within %s; see its log", kubeletTimeout))
	})
	defer unwatched.Stop()

	server := grpc.NewServer(grpc.WaitForHandlers(true))
	defer server.Stop()
	pluginapi.RegisterDevicePluginServer(server, &service{resource: e.resource, resources: e.resources, cdi: e.cdi, watched: func(open bool) {
		unwatched.Stop()
		e.watched.Store(open)
		if !open {
			end(errors.New("the kubelet closed its stream, as it does when it restarts"))
		}
	}})
	go func() { end(server.Serve(listener)) }()

	if err := e.register(session, name); err != nil {
		return err
	}
	registered()
	<-session.Done()
	return context.Cause(session)
}

// socketName is short, as a socket's whole path may have 107 bytes, and the name of another's resource 63.
func (e *endpoint) socketName() string {
	if name, ours := strings.CutPrefix(string(e.resource), v1alpha1.Group+"/"); ours {
		return socketPrefix + name + ".sock"
	}
	return fmt.Sprintf("%sshared.%08x.sock", socketPrefix, crc32.ChecksumIEEE([]byte(e.resource)))
}

func (e *endpoint) register(ctx context.Context, socketName string) error {
	socket := filepath.Join(e.dir, path.Base(pluginapi.KubeletSocket))
	return callKubelet(ctx, socket, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pluginapi.NewRegistrationClient(conn).Register(ctx, &pluginapi.RegisterRequest{
			Version: pluginapi.Version, Endpoint: socketName, ResourceName: string(e.resource), Options: pluginOptions(),
		})
		return err
	})
}

// callKubelet dials afresh each time, as a kept connection would back off while the kubelet restarts.
func callKubelet(ctx context.Context, socket string, call func(context.Context, *grpc.ClientConn) error) error {
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return fmt.Errorf("dial %s: %w", socket, err)
	}
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(ctx, kubeletTimeout)
	defer cancel()
	if err := call(ctx, conn); err != nil {
		return fmt.Errorf("call %s (is the kubelet running, and is this its socket?): %w", socket, err)
	}
	return nil
}
