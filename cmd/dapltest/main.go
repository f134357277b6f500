// Dapltest tests and measures RDMA between two machines. It takes the command lines of uDAPL's
// dapltest and works with that program as its peer. See docs/dapltest.md, or dapltest --help.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/term"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/processors"
	"github.com/kubedapl/kubedapl/internal/version"
	"github.com/kubedapl/kubedapl/runner"
	"github.com/kubedapl/kubedapl/runner/monitor"
)

// Exit statuses.
const (
	exitPassed = iota
	exitFailed
	exitUsage
)

//go:embed help.txt
var help string

func main() {
	processors.KeepSpare()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	p := program{stdout: os.Stdout, stderr: os.Stderr, terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	os.Exit(p.run(ctx, os.Args[1:]))
}

// A program is one invocation. Its methods that run a command return the exit status.
type program struct {
	stdout, stderr io.Writer
	terminal       bool // whether stderr is one
}

func (p program) run(ctx context.Context, words []string) int {
	words, err := args.Expand(words)
	if err != nil {
		return p.usage(err)
	}
	if slices.Equal(words, []string{"--version"}) {
		fmt.Fprintln(p.stdout, "dapltest version", version.String())
		return exitPassed
	}
	if len(words) == 0 || !isWord(words[0]) {
		return p.mode(ctx, words)
	}
	switch name, rest := words[0], words[1:]; name {
	case "self":
		return p.self(ctx, rest)
	case "suite":
		return p.suite(ctx, rest)
	case "check":
		return p.check(rest)
	case "runner":
		return runner.Main(ctx, rest, p.stderr)
	case "monitor":
		return monitor.Main(ctx, rest, p.stderr)
	case "help":
		return p.usage(args.ErrHelp)
	default:
		return p.usage(fmt.Errorf("unknown command %q; give self, suite or check, or start with -T and a mode", name))
	}
}

// isWord tells a name from an option, even one that starts with the wrong kind of dash.
func isWord(s string) bool { return strings.IndexFunc(s, unicode.IsLetter) == 0 }

func (p program) mode(ctx context.Context, words []string) int {
	cmd, err := args.Parse(words)
	if err != nil {
		return p.usage(err)
	}
	switch cmd.Mode {
	case args.Server:
		return p.serve(ctx, cmd)
	case args.Limit:
		return p.limits(ctx, cmd)
	default:
		return p.client(ctx, cmd)
	}
}

func (p program) usage(err error) int {
	if errors.Is(err, args.ErrHelp) {
		fmt.Fprint(p.stdout, help)
		return exitPassed
	}
	fmt.Fprintln(p.stderr, "dapltest:", err)
	return exitUsage
}
