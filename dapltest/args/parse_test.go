package args

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestParseGivesStockDefaults(t *testing.T) {
	base := Command{Server: "h", IA: "ofa-v2-ib0", Port: 62000, QoS: BestEffort, Timeout: 30 * time.Second}
	tests := map[string]func(*Command){
		"":          func(c *Command) { c.Mode, c.Server = Server, "" },
		"-T Q -s h": func(c *Command) { c.Mode = Quit },
		"-T P -s h RW": func(c *Command) {
			c.Mode, c.Iterations, c.Endpoints, c.Ops = Performance, 1000, 1, []Op{{Kind: Write, Size: 4096, Segments: 1}}
		},
		"-T T -s h client SR server SR 7": func(c *Command) {
			c.Mode, c.Iterations, c.Threads, c.Endpoints = Transaction, 1000, 1, 1
			c.Ops = []Op{{Kind: SendRecv, Size: 4096, Segments: 1}, {ByServer: true, Kind: SendRecv, Size: 7, Segments: 1}}
		},
		"-T L": func(c *Command) {
			c.Mode, c.Server, c.Width, c.Maximum, c.Resources = Limit, "", 1, 1000, allResources()
		},
	}
	for line, adjust := range tests {
		want := base
		adjust(&want)
		got, err := Parse(strings.Fields(line))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", line, err, diff)
		}
	}
}

func TestParseReadsEverySpelling(t *testing.T) {
	const pair = "client SR 256 1 -f server SR 256 3 -f"
	tests := []struct{ words, want string }{
		{"-TT|-sh|-dVPri100|-t2|-w|4|client|SR|256|-f|server|SR|256|3|-f", "-T T -s h -i 100 -t 2 -w 4 -P -V -r -d " + pair},
		{"-T|Trans|-s|h|client SR 256 -f|server SR 256 3 -f", "-T T -s h " + pair},
		{"-T|T|-s|h|-V|client|RW", "-T T -s h -V client RW 4096 1"},
		{"--json|-T|p|rr|010|2|-s|h|--timeout=5|-m|poll|-R|ll", "-T P -s h -R LL -m p --json --timeout 5s RR 10 2"},
		{"-T|P|-s|h|-p|4294967295|-m|b|RW|0", "-T P -s h RW 0 1"},
		{"-T|S|-R|BE|-D|soft|-n|7|--timeout|2m", "-T S -D soft -n 7 --timeout 2m0s"},
		{"-T|L|-w|8|-m|100|limit_lmr|limit_ia|limit_lmr", "-T L -w 8 -m 100 limit_ia limit_lmr"},
		{"--json", "-T S --json"},
		{"-T|P|-s|h|--duration=2|--warmup|250ms|--endpoints|4|RW", "-T P -s h --endpoints 4 --warmup 250ms --duration 2s RW 4096 1"},
		{"-T|P|-s|h|--warmup|0|--endpoints=1|RW", "-T P -s h RW 4096 1"},
	}
	for _, test := range tests {
		got, err := Parse(strings.Split(test.words, "|"))
		if err != nil || got.String() != test.want {
			t.Errorf("%s:\n got %v, %v\nwant %s", test.words, got, err, test.want)
		}
	}
}

func TestParseRefusesWithTheRemedy(t *testing.T) {
	const sends = " client SR server SR"
	tests := map[string]string{
		"-D x":                             "the mode is missing",
		"-T":                               "-T needs a value",
		"-T X":                             "give -T S",
		"-T F -f hwconn":                   "dapltest check",
		"-T S -T Q":                        "more than once",
		"-T S extra":                       `remove "extra"`,
		"-T S -i 5":                        "-T S has no option -i; it takes -D -n -R -d",
		"-T S --jsn":                       `unknown option "--jsn"`,
		"-T S -n 70000":                    "give 1 to 65535",
		"-T S -R XX":                       "give BE, HT",
		"-T S --timeout 0":                 "no wait is unbounded",
		"-T S --timeout soon":              "30s or 5m",
		"–T S":                             "typographic dash",
		"-T P RW":                          "add -s HOST",
		"-T P -s -i 5 RW":                  `-s needs a value, and "-i" is not one`,
		"-T P -s h":                        "RR|RW [size [segments]]",
		"-T P -s h SR 64":                  "-T T client SR 64 server SR 64",
		"-T P -s h RW 64k":                 "digits alone",
		"-T P -s h RW 1 2 3":               `unexpected "3"`,
		"-T P -s h -i 1,000 RW":            "digits alone",
		"-T P -s h -i 0 RW":                "-i (iterations) is 0",
		"-T P -s h -i 99999999999 RW":      "too large",
		"-T P -s h -p 0 RW":                "leave -p out",
		"-T P -s h --duration 0 RW":        "leave the option out",
		"-T P -s h --duration 25h RW":      "give 1ms to 24h",
		"-T P -s h --duration 5us RW":      "give 1ms to 24h",
		"-T P -s h --warmup 25h RW":        "give 0 to 24h",
		"-T P -s h --endpoints 0 RW":       "give 1 to 64",
		"-T P -s h --endpoints 65 RW":      "give 1 to 64",
		"-T T -s h --duration 1s" + sends:  "-T T has no option --duration",
		"-T P -s h -m x RW":                "b (block) or p (poll)",
		"-T P -s h RW 4096 33":             "give 1 to 32",
		"-T P -s h RW 1073741824 2":        "size times segments",
		"-T T -s h client SR":              "add: server SR 256",
		"-T T -s h SR 4":                   "client|server",
		"-T T -s h client XX":              `"XX" is not a kind`,
		"-T T -s h -t 257" + sends:         "give 1 to 256",
		"-T T -s h -t 2 -w 513" + sends:    "-t times -w is 1026",
		"-T T -s h client RW -f" + sends:   "operation 1 (client RW 4096 1 -f): -f marks",
		"-T L limit_all":                   "limit_size_lmr",
		"-T T -s h client SR -f server SR": "-f marks",

		"-T T -s h -w 3 client RW 1073741824" + sends:       "the limit is 2048 MiB",
		"-T T -s h -V" + strings.Repeat(sends, 49):          "97 with -V",
		"-T Q -s " + strings.Repeat("h", MaxName+1):         "longer than 255",
		"-T T -s h client SR -f client RW server SR 4 1 -f": "-f marks",
	}
	for line, want := range tests {
		if _, err := Parse(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", line, err, want)
		}
	}
	if _, err := Parse([]string{"-T", "P", "--help"}); !errors.Is(err, ErrHelp) {
		t.Errorf("got %v, want %v", err, ErrHelp)
	}
}

func TestParseTestLeavesTheEndsToItsCaller(t *testing.T) {
	for text, want := range map[string]string{
		"-T P -s h RW":          "-s is chosen for you",
		"-T P -D ofa-v2-ib0 RW": "-D is chosen for you",
		"-T P -n62000 RW":       "-n is chosen for you",
		"-T L":                  "-T T or -T P",
		"--help":                "not a test",
		" ":                     "no arguments",
	} {
		if _, err := ParseTest(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestStockWordsLeaveOutOurOptions(t *testing.T) {
	cmd, err := Parse(strings.Fields("--json --timeout 1s"))
	if got := strings.Join(cmd.StockWords(), " "); err != nil || got != "-T S -D ofa-v2-ib0" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWhateverParsesIsWrittenBackTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := strings.Split("-i 7|-t 3|-w 2|-V|-P|-r|-d|-p 9|-m p|-m 5|-n 9|-R PM|-D x|--json|--timeout 90s|RW|RR 1 2|"+
		"--duration 3|--warmup 1.5s|--endpoints 4|RW 8|"+
		"client SR|server SR 0 2|client RR 9|server RW|client SR -f server SR -f|limit_ep|-f|-|--|7||é", "|")
	parsed := 0
	for range 25000 {
		words := []string{"-T", string("STPQL"[random.IntN(5)])}
		if random.IntN(3) > 0 {
			words = append(words, "-s", "h")
		}
		for range random.IntN(5) {
			words = append(words, strings.Split(pieces[random.IntN(len(pieces))], " ")...)
		}
		first, err := Parse(words)
		if err != nil {
			continue
		}
		parsed++
		second, err := Parse(first.Words())
		if diff := cmp.Diff(first, second); err != nil || diff != "" {
			t.Fatalf("%q was written as %q: %v\n%s", words, first, err, diff)
		}
	}
	if parsed < 1000 {
		t.Errorf("only %d command lines parsed", parsed)
	}
}
