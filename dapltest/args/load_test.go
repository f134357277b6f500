package args

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestLoadOfACommand(t *testing.T) {
	type load struct{ fillsLink, small, light, stock bool }
	const timed = "-T P --warmup 100ms --duration 1s --endpoints 4 "
	for text, want := range map[string]load{
		timed + "-p 64 RW 65536":                           {fillsLink: true},
		timed + "RW 32768 2":                               {fillsLink: true},
		timed + "-p 8 RW 65536":                            {},
		timed + "-p 1 RW 8388608":                          {},
		timed + "RW 4096":                                  {},
		timed + "RR 1048576":                               {},
		timed + "--endpoints 1 RW 1048576":                 {},
		timed + "--warmup 0 RW 1048576":                    {},
		timed + "--duration 10ms RW 1048576":               {},
		timed + "RW 4":                                     {small: true},
		timed + "-p 1 RR 4":                                {small: true, light: true},
		"-T P -i 200 -p 16 RW 65536":                       {stock: true},
		"-T P -i 200 -p 1 RR 256":                          {small: true, light: true, stock: true},
		"-T P -i 200 -p 1 RR 129 2":                        {light: true, stock: true},
		"-T P -i 4000000000 RW 0":                          {small: true, stock: true},
		"-T T -i 4 client SR 256 server SR 256":            {small: true, light: true, stock: true},
		"-T T -i 4 -V client SR 256 server SR 256":         {light: true, stock: true},
		"-T T -i 4 -t 4 -w 16 client SR 256 server SR 256": {small: true, stock: true},
	} {
		c, err := ParseTest(text)
		if got := (load{c.FillsLink(), c.SmallMessages(), c.Light(), c.StockCanRun()}); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestLoadOfTheSuites(t *testing.T) {
	var fillLink, light, small []string
	for _, name := range []string{"quick", "bandwidth"} {
		tests, _ := Suite(name)
		for _, test := range tests {
			c, err := ParseTest(test.Args)
			if err != nil {
				t.Fatal(err)
			}
			for names, is := range map[*[]string]bool{&fillLink: c.FillsLink(), &light: c.Light(), &small: c.SmallMessages()} {
				if is {
					*names = append(*names, test.Name)
				}
			}
		}
	}
	want := [][]string{{"bandwidth", "write-64k", "write-1m"}, {"validate", "latency"}, {"latency", "write-64", "read-64"}}
	if diff := cmp.Diff(want, [][]string{fillLink, light, small}); diff != "" {
		t.Error(diff)
	}
}

func TestSuiteKeepsItsTimeoutUnlessOneIsGiven(t *testing.T) {
	c, err := ParseTest(quick()[0].Args)
	if err != nil {
		t.Fatal(err)
	}
	for options, want := range map[string]time.Duration{"-s h": 8 * time.Second, "--timeout 30s": 30 * time.Second} {
		shared, err := ParseShared(strings.Fields(options))
		if got := c.With(shared).Timeout; err != nil || got != want {
			t.Errorf("%s: got %v, %v; want %v", options, got, err, want)
		}
	}
}
