package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A suite is a set of tests, and the options that they share.
type suite struct {
	name   string
	tests  []args.Test
	shared args.Command
}

func parseSuite(name string, options []string) (s suite, err error) {
	s.name = name
	if s.shared, err = args.ParseShared(options); err != nil {
		return s, err
	}
	s.tests, err = args.Suite(name)
	return s, err
}

// cutName splits a leading name from the options after it.
func cutName(words []string, otherwise string) (name string, options []string) {
	if len(words) > 0 && isWord(words[0]) {
		return words[0], words[1:]
	}
	return otherwise, words
}

func (p program) suite(ctx context.Context, words []string) int {
	s, err := parseSuite(cutName(words, ""))
	switch {
	case s.name == "" && !errors.Is(err, args.ErrHelp):
		return p.usage(fmt.Errorf("suite needs a name first: one of %s", strings.Join(args.SuiteNames(), ", ")))
	case err != nil:
		return p.usage(err)
	case s.shared.Server == "":
		return p.usage(fmt.Errorf("suite needs a server: add -s HOST, or run both ends here with: dapltest self %s", s.name))
	}
	ia, err := provider.Open(s.shared.IA)
	if err != nil {
		return p.fail(s.shared, dapltest.OpenFailure(err))
	}
	defer ia.Close()
	return p.runSuite(ctx, ia, s)
}

type suiteReport struct {
	Suite   string   `json:"suite"`
	Outcome string   `json:"outcome"`
	Tests   []record `json:"tests"`
}

func (p program) runSuite(ctx context.Context, ia *dapl.IA, s suite) int {
	report := suiteReport{Suite: s.name, Outcome: outcomePassed}
	skipRest, passed := false, 0
	for _, test := range s.tests {
		cmd, err := args.ParseTest(test.Args)
		if err != nil {
			return p.usage(err)
		}
		cmd = cmd.With(s.shared)
		r := recordOf(ia, cmd, nil, nil)
		r.Outcome = outcomeNotRun
		if !skipRest {
			result, err := p.measure(ctx, ia, cmd, test.Name)
			r = recordOf(ia, cmd, result, err)
		}
		r.Test = test.Name
		if r.Outcome == outcomePassed {
			passed++
		} else {
			report.Outcome = outcomeFailed
		}
		// Without a server, each further test would only time out.
		skipRest = skipRest || ctx.Err() != nil || r.Stage == cause.StageResolve || r.Stage == cause.StageConnect
		report.Tests = append(report.Tests, r)
		if !cmd.JSON {
			p.printSuiteLine(r)
		}
	}
	if s.shared.JSON {
		p.printJSON(report)
	} else {
		attrs := ia.Attributes()
		fmt.Fprintf(p.stdout, "%s: %d of %d tests passed between %v and %s over %s (%s)\n",
			strings.ToUpper(report.Outcome), passed, len(s.tests), attrs.Addr, s.shared.Server, attrs.Transport, attrs.Device)
	}
	if passed < len(s.tests) {
		return exitFailed
	}
	return exitPassed
}

func (p program) printSuiteLine(r record) {
	detail := r.Message
	if r.figures != nil {
		detail = fmt.Sprintf("%12s   p50 %-8v p99 %-8v connect %v",
			bitRate(r.BitsPerSecond), short(r.Latency.P50), short(r.Latency.P99), short(r.Setup.Connect))
	}
	fmt.Fprintln(p.stdout, strings.TrimSpace(fmt.Sprintf("%-15s %-6s %s", r.Test, r.Outcome, detail)))
}
