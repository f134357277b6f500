package lab

import (
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kubedapl/kubedapl/e2e/internal/agent"
)

// Command describes a program to run in a guest, with no shell and no standard input.
type Command struct {
	Args []string
	// Env is added to the guest's environment, as NAME=VALUE.
	Env []string
	// Dir is the working directory. The default is the root folder.
	Dir string
	// UID is 0 for root, or [User].
	UID uint32
	// Stdout and Stderr receive output as it comes. What has no writer goes to [Process.Output].
	Stdout, Stderr io.Writer
}

// ExitError reports a status other than 0. As in a shell, it is 128 plus the
// number of a fatal signal, or 127 if the program could not start.
type ExitError struct{ Status int }

func (e *ExitError) Error() string { return "exit status " + strconv.Itoa(e.Status) }

// Process is a command that has started. Its methods are safe for concurrent use.
type Process struct {
	name    string
	encoder *gob.Encoder
	output  buffer
	done    chan struct{}
	err     error // set before done is closed
}

// Start starts a command. When ctx ends, the command and its children are killed.
func (g *Guest) Start(ctx context.Context, command Command) (*Process, error) {
	p := &Process{name: g.Name + ": " + strings.Join(command.Args, " "), done: make(chan struct{})}
	conn, err := g.ns.dial(ctx, net.JoinHostPort(g.Addr(management), strconv.Itoa(agent.Port)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	p.encoder = gob.NewEncoder(conn)
	if err := p.encoder.Encode(agent.Request{Args: command.Args, Env: command.Env, Dir: command.Dir, UID: command.UID}); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	go func() {
		defer close(p.done)
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if err := receive(conn, cmp.Or[io.Writer](command.Stdout, &p.output), cmp.Or[io.Writer](command.Stderr, &p.output)); err != nil {
			if ctx.Err() != nil {
				err = fmt.Errorf("killed: %w", context.Cause(ctx))
			}
			p.err = fmt.Errorf("%s: %w", p.name, err)
		}
	}()
	return p, nil
}

func receive(conn io.Reader, stdout, stderr io.Writer) error {
	for events := gob.NewDecoder(conn); ; {
		var event agent.Event
		if err := events.Decode(&event); err != nil {
			return fmt.Errorf("lost the guest: %w", err)
		}
		to, text := stdout, event.Stdout
		if len(event.Stderr) > 0 {
			to, text = stderr, event.Stderr
		}
		if _, err := to.Write(text); err != nil {
			return fmt.Errorf("write its output: %w", err)
		}
		switch {
		case event.Status != 0:
			return &ExitError{Status: event.Status}
		case event.Exited:
			return nil
		}
	}
}

// Wait returns when the command has ended: nil for status 0, an error that wraps
// [*ExitError] for another status, and the cause if its context ended first.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Signal sends a signal to the command and its children.
func (p *Process) Signal(signal syscall.Signal) error {
	if err := p.encoder.Encode(signal); err != nil {
		return fmt.Errorf("%s: send %s: %w", p.name, signal, err)
	}
	return nil
}

// Output returns what the command has printed so far.
func (p *Process) Output() string { return p.output.String() }

// AwaitOutput returns once the output holds text, and fails if the command ends without it.
// A C program needs `stdbuf -oL` in front, or it prints only when it ends.
func (p *Process) AwaitOutput(text string) error {
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for ended := false; !strings.Contains(p.Output(), text); {
		if ended {
			return fmt.Errorf("%s ended (%v) without printing %q:\n%s", p.name, p.err, text, lastLines(p.Output())) //nolint:errorlint // p.err may be nil.
		}
		select {
		case <-p.done:
			ended = true
		case <-tick.C:
		}
	}
	return nil
}

// buffer is a strings.Builder that may be read while it is written.
type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
