package dattools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A process writes to a file, which can be read while it runs.
type process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	err  error
}

// Local is the Start of an [End] on this machine.
func Local(t *testing.T, args ...string) Process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	out, err := os.CreateTemp(t.TempDir(), "output")
	if err != nil {
		t.Fatal(err)
	}
	p := &process{cmd: exec.CommandContext(ctx, "stdbuf", append([]string{"-oL"}, args...)...), log: out.Name(), done: make(chan struct{})}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.cmd.Stdout, p.cmd.Stderr = out, out
	if err := errors.Join(p.cmd.Start(), out.Close()); err != nil {
		t.Fatal(err)
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.done)
	}()
	t.Cleanup(func() {
		<-p.done
		if t.Failed() {
			t.Logf("%q printed:\n%s", args, p.Output())
		}
	})
	return p
}

func (p *process) Output() string {
	text, _ := os.ReadFile(p.log) // no output fails the test just as well
	return string(text)
}

func (p *process) AwaitOutput(text string) error {
	for !strings.Contains(p.Output(), text) {
		select {
		case <-p.done:
			return fmt.Errorf("%v ended without printing %q", p.cmd, text)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (p *process) Signal(signal syscall.Signal) error { return p.cmd.Process.Signal(signal) }

func (p *process) Wait() error {
	<-p.done
	return p.err
}
