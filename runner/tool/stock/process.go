package stock

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

const (
	program        = "dapltest-stock"
	maxOutputBytes = 4 << 20
	// headBytes is how much of a flood is judged. Its cause comes first.
	headBytes = 32 << 10
)

var errTooMuchOutput = errors.New("it printed more than 4 MiB")

// execute runs stock dapltest and returns all that it printed. The process is killed when ctx ends,
// since it can hang for ever, or when watch, which sees each line, returns false.
func (s *setup) execute(ctx context.Context, cmd args.Command, watch func(line string) bool) (string, error) {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	cmd.Debug = false // its trace would crowd out the verdict
	process := exec.CommandContext(ctx, program, cmd.StockWords()...)
	process.Env = s.environment()
	pipe, err := process.StdoutPipe()
	if err == nil {
		process.Stderr = process.Stdout
		err = process.Start()
	}
	if err != nil {
		return "", runnerapi.OpenFailure(cause.Unsupported, fmt.Errorf("start stock dapltest, which the runner's image must hold: %w", err))
	}
	defer context.AfterFunc(ctx, func() { _ = pipe.Close() })()

	var output strings.Builder
	lines := bufio.NewScanner(pipe)
	for lines.Scan() {
		fmt.Fprintln(io.MultiWriter(&output, s.log), lines.Text())
		if lacksPartition(lines.Text()) {
			kill()
			_ = process.Wait() // it was killed
			return output.String(), errNoPartition
		}
		if overflow := output.Len() > maxOutputBytes; overflow || !watch(lines.Text()) {
			kill()
			_ = process.Wait() // it was killed
			if overflow {
				return output.String()[:headBytes], errTooMuchOutput
			}
			return output.String(), nil
		}
	}
	if lines.Err() != nil {
		kill()
	}
	return output.String(), cmp.Or(process.Wait(), lines.Err())
}
