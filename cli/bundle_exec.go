package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// exec runs a command in the pod's own container, for as long as one request may take.
// After an error the writers may still be written to.
func (b *collector) exec(ctx context.Context, pod podFacts, stdout, stderr io.Writer, command ...string) error {
	url := b.core.RESTClient().Post().Namespace(b.system).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: pod.Component, Command: command, Stdout: true, Stderr: true}, scheme.ParameterCodec).URL()
	webSocket, err := remotecommand.NewWebSocketExecutor(b.config, http.MethodGet, url.String())
	if err != nil {
		return err
	}
	spdy, err := remotecommand.NewSPDYExecutor(b.config, http.MethodPost, url)
	if err != nil {
		return err
	}
	// As with kubectl exec, since some proxies pass only one of the two.
	executor, err := remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	// The executor would log on the user's terminal each stream that a timeout cuts.
	ctx, cancel := context.WithTimeout(logr.NewContext(ctx, logr.Discard()), b.config.Timeout)
	defer cancel()
	// The handshakes do not end with their context.
	done := make(chan error, 1)
	go func() {
		done <- executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: stderr})
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return fmt.Errorf("no answer within %v; check that the node is up", b.config.Timeout)
	}
	return err
}

// A limitedBuffer drops what is past its limit. It may be read while it is written to.
type limitedBuffer struct {
	limit int

	mu   sync.Mutex
	data []byte
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p[:min(len(p), b.limit-len(b.data))]...)
	return len(p), nil
}

func (b *limitedBuffer) bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.data)
}
