package args

import (
	"strconv"
	"strings"
)

// Words writes the command so that it parses back the same. Options at their defaults are left out.
func (c Command) Words() []string {
	usual := New(c.Mode)
	words := []string{"-T", string(c.Mode)}
	add := func(wanted bool, option ...string) {
		if wanted {
			words = append(words, option...)
		}
	}
	number := func(name string, value, usual int) { add(value != usual, name, strconv.Itoa(value)) }

	add(c.Server != "", "-s", c.Server)
	add(c.IA != usual.IA, "-D", c.IA)
	number("-n", c.Port, usual.Port)
	add(c.QoS != usual.QoS, "-R", string(c.QoS))
	number("-i", c.Iterations, usual.Iterations)
	number("-t", c.Threads, usual.Threads)
	if c.Mode == Performance {
		number("--endpoints", c.Endpoints, usual.Endpoints)
	} else {
		number("-w", c.Endpoints, usual.Endpoints)
	}
	number("-w", c.Width, usual.Width)
	number("-m", c.Maximum, usual.Maximum)
	number("-p", c.Pipeline, usual.Pipeline)
	add(c.Warmup != 0, "--warmup", c.Warmup.String())
	add(c.Duration != 0, "--duration", c.Duration.String())
	add(c.Poll && c.Mode == Performance, "-m", "p")
	add(c.Poll && c.Mode == Transaction, "-P")
	add(c.Validate, "-V")
	add(c.RSP, "-r")
	add(c.Debug, "-d")
	add(c.JSON, "--json")
	add(c.Timeout != usual.Timeout, "--timeout", c.Timeout.String())

	for _, op := range c.Ops {
		operands := strings.Fields(op.String())
		if c.Mode == Performance {
			operands = operands[1:]
		}
		words = append(words, operands...)
	}
	for _, r := range c.Resources {
		words = append(words, string(r))
	}
	return words
}

// StockCanRun reports whether stock dapltest has all the options that shape c's test.
func (c Command) StockCanRun() bool {
	return c.Mode != Performance || c.Duration == 0 && c.Warmup == 0 && c.Endpoints == 1
}

// StockWords is like [Command.Words] without --json and --timeout. Stock dapltest accepts them if
// [Command.StockCanRun].
func (c Command) StockWords() []string {
	c.JSON, c.Timeout = false, DefaultTimeout
	words := c.Words()
	if c.Mode == Server && c.IA == DefaultIA {
		words = append(words, "-D", c.IA) // its server has no default adapter
	}
	return words
}

// String joins the command's words with spaces.
func (c Command) String() string { return strings.Join(c.Words(), " ") }
