package perftest

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/creack/pty"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const maxOutputBytes = 1 << 20

// A process is one of perftest's programs.
type process struct {
	kill context.CancelFunc
	// waiting is closed when a server is about to listen, and connected when the queue pairs are ready.
	waiting, connected chan struct{}

	// exited is closed once the rest is set.
	exited chan struct{}
	output strings.Builder
	err    error
	killed bool
}

// start runs the program until ctx ends. It gets a terminal, since into a pipe it would print nothing before it exits.
func (e *end) start(ctx context.Context, more ...string) (*process, error) {
	ctx, kill := context.WithCancel(ctx)
	command := exec.CommandContext(ctx, e.Program(), e.words(more)...)
	fmt.Fprintln(e.log, "$", strings.Join(command.Args, " "))
	var terminal *os.File
	err := e.node.Run(func() (err error) { // a child inherits its thread's affinity
		terminal, err = pty.Start(command)
		return err
	})
	if err != nil {
		kill()
		return nil, runnerapi.OpenFailure(cause.Unsupported, fmt.Errorf("start %s, which the runner's image must have on its PATH: %w", e.Program(), err))
	}
	p := &process{kill: kill, waiting: make(chan struct{}), connected: make(chan struct{}), exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		defer kill()
		defer terminal.Close()
		signs := map[string]chan struct{}{"Waiting for client": p.waiting, tableHeading: p.connected}
		for lines := bufio.NewScanner(terminal); lines.Scan(); { // which ends with EIO
			line := strings.Join(strings.Fields(lines.Text()), " ")
			if strings.Trim(line, "-*") == "" {
				continue
			}
			fmt.Fprintln(e.log, line)
			if fmt.Fprintln(&p.output, line); p.output.Len() > maxOutputBytes {
				kill()
				break
			}
			for words, seen := range signs {
				if strings.Contains(line, words) {
					close(seen)
					delete(signs, words)
				}
			}
		}
		p.err = command.Wait()
		p.killed = p.err != nil && ctx.Err() != nil
	}()
	return p, nil
}

// await reports whether event comes before the timeout and the process's end.
func (p *process) await(event <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-event:
		return true
	case <-p.exited:
		return event == p.exited
	case <-time.After(timeout):
		return false
	}
}
