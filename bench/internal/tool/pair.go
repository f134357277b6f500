package tool

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// A Pair is two machines, which may be the same one.
type Pair struct {
	Server, Client Machine
	// Addr is the server's address.
	Addr string
}

// A readiness reports whether a server takes clients yet.
type readiness func(context.Context, Process) bool

func prints(text string) readiness {
	return func(_ context.Context, server Process) bool { return strings.Contains(server.Output(), text) }
}

// listens is for servers that print nothing, and would mistake a test connection for their client.
func (p Pair) listens(port int) readiness {
	return func(ctx context.Context, _ Process) bool {
		_, err := p.Server.Run(ctx, "grep", "-qsE", fmt.Sprintf(":%04X 0+:0000 0A", port), "/proc/net/tcp", "/proc/net/tcp6")
		return err == nil
	}
}

// run gives the client a server of its own, and returns the client's output.
func (p Pair) run(ctx context.Context, server []string, ready readiness, client []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*runTimeout)
	defer cancel()
	serving, err := p.Server(ctx, server...)
	if err != nil {
		return "", err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = serving.Wait() // the client's output is what is judged
	}()
	defer func() {
		cancel()
		<-ended
	}()
	for !ready(ctx, serving) {
		select {
		case <-ended:
			return "", fmt.Errorf("%s ended before it was ready:\n%s", strings.Join(server, " "), serving.Output())
		case <-time.After(20 * time.Millisecond):
		}
	}
	return p.Client.Run(ctx, client...)
}

// words formats a command line whose words hold no spaces.
func words(format string, args ...any) []string { return strings.Fields(fmt.Sprintf(format, args...)) }
