package perftest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// maxBuffer bounds the messages of all queue pairs together. perftest allocates twice that for each port.
const maxBuffer = 256 << 20

var programName = regexp.MustCompile(`^ib_(write|read|send|atomic)_(bw|lat)$`)

const (
	chosenByOperator = "the operator chooses the ports and how they connect; remove it"
	setByPool        = "this comes from the pool's params, so that the test runs as workloads do; remove it"
)

// refusals holds the options that people often paste, and why each is not taken.
var refusals = []struct{ name, letter, why string }{
	{"ib-dev", "d", chosenByOperator},
	{"ib-port", "i", chosenByOperator},
	{"port", "p", chosenByOperator},
	{"rdma_cm", "R", chosenByOperator},
	{"comm_rdma_cm", "z", chosenByOperator},
	{"gid-index", "x", setByPool},
	{"sl", "S", setByPool},
	{"tos", "T", setByPool},
	{"tclass", "", setByPool},
	{"pkey_index", "", setByPool},
	{"all", "a", "a run has one figure; list a test for each size"},
	{"bidirectional", "b", "a sum of both directions cannot be held to a link, and each pair runs both ways in turn; remove it"},
	{"run_infinitely", "", "for a burn-in, set the DaplTest's duration"},
	{"use_cuda_bus_id", "", "GPUs differ between ports; a bare --use_cuda gives each the one beside it"},
}

// Parse reads a program and its options, as in "ib_write_bw -s 1M -q 4 -D 4".
func Parse(text string) (Command, error) {
	words := strings.Fields(strings.TrimPrefix(text, "\ufeff"))
	if len(words) == 0 || !programName.MatchString(words[0]) {
		return Command{}, errors.New("begin with the program: ib_write_bw, ib_read_bw, ib_send_bw, ib_atomic_bw, or one of those with _lat for _bw")
	}
	name := programName.FindStringSubmatch(words[0])
	c := Command{Verb: Verb(name[1]), Latency: name[2] == "lat", values: map[string]int64{}}
	flags := c.flags()
	if err := flags.Parse(words[1:]); err != nil {
		if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
			return Command{}, fmt.Errorf("%s: %w", spelling(invalid.GetFlag()), invalid.Unwrap())
		}
		return Command{}, fmt.Errorf("%.100s; docs/perftest.md lists the options that a DaplTest takes", err.Error())
	}
	if flags.NArg() > 0 {
		return Command{}, fmt.Errorf("%.40q is not an option: the operator chooses the server and, after a bare --use_cuda, the GPU beside each port", flags.Arg(0))
	}
	return c, c.check()
}

// FromHostMemory returns a command line without its GPU.
func FromHostMemory(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(text), func(word string) bool { return strings.HasPrefix(word, "--use_cuda") }), " ")
}

func spelling(flag *pflag.Flag) string {
	if flag.Shorthand == "" {
		return "--" + flag.Name
	}
	return fmt.Sprintf("-%s (--%s)", flag.Shorthand, flag.Name)
}

// flags returns the options that fill in c.
func (c *Command) flags() *pflag.FlagSet {
	const bare = "\x00" // the value of an option that has none
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	add := func(name, letter string, needsValue bool, set func(string) error) {
		if flags.FuncP(name, letter, "", set); !needsValue {
			flags.Lookup(name).NoOptDefVal = bare
		}
	}
	for _, o := range options {
		add(o.name, o.letter, !o.isSwitch(), func(text string) (err error) {
			switch _, repeated := c.values[o.name]; {
			case !o.appliesTo(*c):
				return fmt.Errorf("%s does not take it", c.Program())
			case repeated:
				return errors.New("it is given twice")
			case !o.isSwitch():
				c.values[o.name], err = number(text, o)
			case text != bare:
				return errors.New("it takes no value")
			default:
				c.values[o.name] = 1
			}
			return err
		})
	}
	for _, r := range refusals {
		add(r.name, r.letter, false, func(string) error { return errors.New(r.why) })
	}
	add("use_cuda", "", false, func(text string) error {
		if c.GPU = new(NearestGPU); text == bare {
			return nil
		}
		device, err := number(text, option{max: 255})
		c.GPU = new(int(device))
		return err
	})
	add("connection", "c", true, func(text string) error {
		if text != "RC" {
			return errors.New("only RC notices lost packets; remove it")
		}
		return nil
	})
	// These change only what perftest prints.
	flags.BoolP("CPU-freq", "F", false, "")
	flags.BoolP("noPeak", "N", false, "")
	flags.Bool("report_gbits", false, "")
	return flags
}

func number(text string, o option) (int64, error) {
	digits, unit := text, int64(1)
	if o.name == "size" {
		for suffix, bytes := range map[string]int64{"K": 1 << 10, "M": 1 << 20} {
			if rest, found := strings.CutSuffix(strings.ToUpper(text), suffix); found {
				digits, unit = rest, bytes
			}
		}
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if n *= unit; err != nil || n < o.min || n > o.max {
		return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, o.min, o.max)
	}
	return n, nil
}

// check refuses the combinations that perftest would, once its runners had started.
func (c *Command) check() error {
	v := c.values
	switch list := cmp.Or(v["post_list"], 1); {
	case v["iters"] > 0 && v["duration"] > 0:
		return errors.New("give either -n or -D")
	case v["margin"] > 0 && v["duration"] <= 2*v["margin"]:
		return errors.New("-D must be more than twice -f")
	case bits.OnesCount64(uint64(v["mtu"])) > 1:
		return errors.New("-m must be 256, 512, 1024, 2048 or 4096")
	case c.iterations()%list != 0 || list > cmp.Or(v["tx-depth"], 128):
		return errors.New("-l must divide -n, and be at most -t")
	case list > 1 && list%cmp.Or(v["cq-mod"], 1) != 0:
		return errors.New("-Q must divide -l")
	case c.Size()*cmp.Or(v["qp"], 1) > maxBuffer:
		return errors.New("-s times -q is above the limit of 256 MiB")
	case c.GPU == nil && v["use_cuda_dmabuf"] > 0:
		return errors.New("--use_cuda_dmabuf needs --use_cuda")
	case c.GPU != nil && c.Latency && c.Verb == Write:
		return errors.New("ib_write_lat cannot use GPU memory; use ib_read_lat or ib_send_lat")
	case c.GPU != nil && v["inline_size"] > 0:
		return errors.New("messages from GPU memory cannot be inline; remove -I")
	}
	return nil
}
