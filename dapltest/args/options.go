package args

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// optionsOf lists the options that a mode takes, besides --json and --timeout.
func optionsOf(mode Mode) []string {
	own := map[Mode]string{
		Transaction: "-s -i -t -w -V -P -r",
		Performance: "-s -i -p -m --duration --warmup --endpoints",
		Quit:        "-s",
		Limit:       "-w -m",
	}
	return strings.Fields(own[mode] + " -D -n -R -d")
}

func (c *Command) set(o option) error {
	if o.name == "-T" {
		return nil
	}
	if allowed := optionsOf(c.Mode); o.name != "--json" && o.name != "--timeout" && !slices.Contains(allowed, o.name) {
		return fmt.Errorf("-T %s has no option %s; it takes %s", c.Mode, o.name, strings.Join(allowed, " "))
	}
	if err := c.setValue(o); err != nil {
		return fmt.Errorf("%s: %w", o.name, err)
	}
	return nil
}

func (c *Command) setValue(o option) (err error) {
	if field := c.numberField(o.name); field != nil {
		*field, err = parseNumber(o.value)
		return err
	}
	switch o.name {
	case "-s":
		c.Server = o.value
	case "-D":
		c.IA = o.value
	case "-R":
		c.QoS, err = parseQoS(o.value)
	case "-m":
		c.Poll, err = parseWaitMode(o.value)
	case "-p":
		c.Pipeline, err = parsePipeline(o.value)
	case "--timeout":
		c.Timeout, err = parseDuration(o.value)
	case "--duration":
		if c.Duration, err = parseDuration(o.value); err == nil && c.Duration == 0 {
			err = errors.New("a run takes some time; leave the option out to run -i operations")
		}
	case "--warmup":
		c.Warmup, err = parseDuration(o.value)
	case "--endpoints":
		c.Endpoints, err = parseNumber(o.value)
	case "-d":
		c.Debug = true
	case "-V":
		c.Validate = true
	case "-P":
		c.Poll = true
	case "-r":
		c.RSP = true
	case "--json":
		c.JSON = true
	}
	return err
}

func (c *Command) numberField(name string) *int {
	if c.Mode == Limit {
		return map[string]*int{"-n": &c.Port, "-w": &c.Width, "-m": &c.Maximum}[name]
	}
	return map[string]*int{"-n": &c.Port, "-i": &c.Iterations, "-t": &c.Threads, "-w": &c.Endpoints}[name]
}

// parseNumber refuses "64k" and "1,000", which stock dapltest reads as 64 and 1.
func parseNumber(word string) (int, error) {
	n, err := strconv.ParseUint(word, 10, 32)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too large", word)
	case err != nil:
		return 0, fmt.Errorf("%q is not a whole number; write digits alone, such as 65536", word)
	}
	return int(n), nil
}

func parsePipeline(word string) (int, error) {
	n, err := parseNumber(word)
	switch {
	case err != nil:
		return 0, err
	case n == 0:
		return 0, errors.New("the pipeline holds at least 1 operation; leave -p out for the deepest")
	case n == math.MaxUint32:
		return 0, nil
	}
	return n, nil
}

func parseQoS(word string) (QoS, error) {
	switch qos := QoS(strings.ToUpper(word)); qos {
	case BestEffort, HighThroughput, LowLatency, Economy, Premium:
		return qos, nil
	}
	return "", fmt.Errorf("%q is not a quality of service; give BE, HT, LL, EC or PM", word)
}

func parseWaitMode(word string) (poll bool, err error) {
	switch word[0] {
	case 'b', 'B':
		return false, nil
	case 'p', 'P':
		return true, nil
	}
	return false, fmt.Errorf("%q is not a way to wait; give b (block) or p (poll)", word)
}

func parseDuration(word string) (time.Duration, error) {
	if seconds, err := parseNumber(word); err == nil {
		return time.Duration(seconds) * time.Second, nil
	}
	d, err := time.ParseDuration(word)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration; write it as 30s or 5m", word)
	}
	return d, nil
}
