package args

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrHelp is returned for a command line that asks for help.
var ErrHelp = errors.New("help requested")

const modeChoices = "give -T S (server), T (transactions), P (performance), Q (stop the server) or L (limits)"

// Parse reads a command line, without the program's name. No words at all mean a server.
// Beyond stock dapltest's grammar, options may follow operands, and operands may be in any case.
func Parse(words []string) (Command, error) {
	c, _, err := parse(words)
	if err != nil {
		return Command{}, err
	}
	if c.Server == "" && c.Mode != Server && c.Mode != Limit {
		return Command{}, fmt.Errorf("-T %s needs a server: add -s HOST", c.Mode)
	}
	return c, nil
}

// ParseLocal is like [Parse] for a test whose two ends the caller starts: it takes only modes T
// and P, and no server.
func ParseLocal(words []string) (Command, error) {
	return parseTest(words, "-s")
}

// ParseShared reads the options that all the tests of a suite share, for [Command.With].
// The timeout is zero unless it is given.
func ParseShared(words []string) (Command, error) {
	const shared = "-s -D -n -R -d --json --timeout"
	options, operands, err := scan(words)
	if err != nil {
		return Command{}, err
	}
	if len(operands) > 0 {
		return Command{}, fmt.Errorf("unexpected %q; a suite takes only the options %s", operands[0], shared)
	}
	c := New(Quit) // the mode that has just these options
	for _, o := range options {
		if !slices.Contains(strings.Fields(shared), o.name) {
			return Command{}, fmt.Errorf("a suite has no option %s; it takes %s", o.name, shared)
		}
		if err := c.set(o); err != nil {
			return Command{}, err
		}
	}
	err = c.Check()
	if !slices.ContainsFunc(options, func(o option) bool { return o.name == "--timeout" }) {
		c.Timeout = 0
	}
	return c, err
}

// ParseTest reads one test for a caller that chooses the server, the adapter, the port and the
// form of the report, such as "-T P -i 100 RR 4096 2". The text is split as a script is.
func ParseTest(text string) (Command, error) {
	words, err := ReadScript(strings.NewReader(text))
	if err != nil {
		return Command{}, err
	}
	c, err := parseTest(words, "-s", "-D", "-n", "--json")
	if errors.Is(err, ErrHelp) {
		return Command{}, errors.New("a request for help is not a test; give one such as: -T P -i 100 RR 4096 2")
	}
	return c, err
}

func parseTest(words []string, chosen ...string) (Command, error) {
	c, given, err := parse(words)
	if err != nil {
		return Command{}, err
	}
	if c.Mode != Transaction && c.Mode != Performance {
		return Command{}, errors.New("a test between two ends is -T T or -T P, as in: -T P -i 100 RR 4096 2")
	}
	for _, name := range chosen {
		if slices.Contains(given, name) {
			return Command{}, fmt.Errorf("%s is chosen for you here; remove it", name)
		}
	}
	return c, nil
}

// parse returns a checked command and the names of the options that were given.
func parse(words []string) (c Command, given []string, err error) {
	options, operands, err := scan(words)
	if err != nil {
		return c, nil, err
	}
	mode, err := findMode(options, operands)
	if err != nil {
		return c, nil, err
	}
	c = New(mode)
	for _, o := range options {
		if err := c.set(o); err != nil {
			return c, nil, err
		}
		given = append(given, o.name)
	}
	if err := c.setOperands(operands); err != nil {
		return c, nil, err
	}
	return c, given, c.Check()
}

func findMode(options []option, operands []string) (Mode, error) {
	var modes []string
	needed := len(operands) > 0
	for _, o := range options {
		if o.name == "-T" {
			modes = append(modes, o.value)
		}
		needed = needed || !strings.HasPrefix(o.name, "--")
	}
	switch {
	case len(modes) == 1:
		return parseMode(modes[0])
	case len(modes) > 1:
		return "", errors.New("-T is given more than once; a command line or script holds one test")
	case needed:
		return "", errors.New("the mode is missing; " + modeChoices)
	}
	return Server, nil
}

// parseMode goes by the first letter as stock dapltest does, so that "-T Server" works.
func parseMode(word string) (Mode, error) {
	switch mode := Mode(strings.ToUpper(word[:1])); mode {
	case Server, Transaction, Performance, Quit, Limit:
		return mode, nil
	case "F":
		return "", errFunctional
	}
	return "", fmt.Errorf("unknown mode %q; %s", word, modeChoices)
}

var errFunctional = errors.New("-T F tests a C provider's handling of bad calls and is not offered; " +
	"run `dapltest check` to examine the adapters, `dapltest self` to move data through one, and `dapltest -T L` for its limits")
