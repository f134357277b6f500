package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// startupTimeout bounds each wait of a start. It is generous because emulated
// guests on a busy host can be ten times slower than on an idle one.
const startupTimeout = 8 * time.Minute

// supervise starts a server that should run until lifetime ends, with its output
// in NAME.log. If it ends sooner, so does the lab.
func (l *Lab) supervise(lifetime context.Context, name string, start func(log io.Writer) (wait func() error, err error)) error {
	log, err := os.Create(l.path(name + ".log"))
	if err != nil {
		return err
	}
	wait, err := start(log)
	if err != nil {
		_ = log.Close()
		return fmt.Errorf("start %s (`make deps` installs what the lab needs): %w", name, err)
	}
	l.servers.Go(func() {
		defer log.Close()
		err := wait()
		if lifetime.Err() == nil {
			text, _ := os.ReadFile(log.Name())
			err = fmt.Errorf("%s ended early (%v); %s ends with:\n%s", name, err, log.Name(), lastLines(string(text))) //nolint:errorlint // err may be nil.
			// Tests see only that their commands fail, so say why at once.
			fmt.Fprintln(l.progress, "lab:", err)
			_ = os.WriteFile(l.path("failure.log"), fmt.Appendln(nil, err), 0o600)
			l.stop(err)
		}
	})
	return nil
}

// serve runs a server on the host, in the lab's namespace, until lifetime ends,
// which must be no later than the lab does.
func (l *Lab) serve(lifetime context.Context, name, program string, args ...string) error {
	return l.supervise(lifetime, name, func(log io.Writer) (func() error, error) {
		cmd := exec.CommandContext(lifetime, program, args...)
		cmd.Dir = l.dir
		cmd.Stdout, cmd.Stderr = log, log
		return cmd.Wait, l.spawner.start(cmd)
	})
}

// await polls like [Poll], but gives up at once if one of the lab's servers exits.
func (l *Lab) await(ctx context.Context, what string, try func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.running, func() { cancel(context.Cause(l.running)) })()
	if err := Poll(ctx, startupTimeout, what, try); err != nil {
		return fmt.Errorf("%w\nlogs are in %s", err, l.dir)
	}
	return nil
}
