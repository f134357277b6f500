package args

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	const clean = "# nightly\n-T P -s h\n-i 100 # enough\nRR 4096 2\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           utf16,
		"Latin-1 comment":  "# f\xfcr Montag\n" + clean,
		"tabs":             strings.ReplaceAll(clean, " ", "\t"),
		"no-break spaces":  strings.ReplaceAll(clean, " ", "\u00a0"),
		"blank lines":      "\n\n" + strings.ReplaceAll(clean, "\n", " \n\n"),
		"no final newline": strings.TrimSpace(clean),
		"long comment":     "#" + strings.Repeat(" word", 20000) + "\n" + clean,
		"from a shell":     "#!/bin/sh\n/usr/bin/dapltest -T P -s \"h\" \\\n  -i 100\\\r\n  'RR 4096 2'\n",
	} {
		words, err := ReadScript(strings.NewReader(text))
		if got := strings.Join(words, " "); err != nil || got != "-T P -s h -i 100 RR 4096 2" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestUnreadableScriptsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "no arguments",
		"# nothing\n":                    "no arguments",
		"-\x00T\x00":                     "UTF-8",
		strings.Repeat("x", MaxScript+1): "1 MiB",
	} {
		if _, err := ReadScript(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestExpandKeepsTheWordsAfterTheScript(t *testing.T) {
	name := filepath.Join(t.TempDir(), "script")
	if err := os.WriteFile(name, []byte("-T Q -s h"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, words := range [][]string{{"-f", name, "--json"}, {"-f" + name, "--json"}} {
		if got, err := Expand(words); err != nil || strings.Join(got, " ") != "-T Q -s h --json" {
			t.Errorf("%q: got %q, %v", words, got, err)
		}
	}
	if _, err := Expand([]string{"-f", name + "x"}); err == nil || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v, want the missing file's name", err)
	}
}

func TestSuitesParseAndFitALockedMemoryLimit(t *testing.T) {
	label := regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	for _, name := range SuiteNames() {
		tests, err := Suite(name)
		if err != nil || len(tests) == 0 {
			t.Fatalf("%s: %v, %v", name, tests, err)
		}
		seen := map[string]bool{}
		for _, test := range tests {
			cmd, err := ParseTest(test.Args)
			if err != nil || seen[test.Name] || !label.MatchString(test.Name) {
				t.Fatalf("%s has a bad or repeated test %v: %v", name, test, err)
			}
			seen[test.Name] = true
			if (test.StockArgs == "") != cmd.StockCanRun() {
				t.Errorf("%s %s has the stock equivalent %q", name, test.Name, test.StockArgs)
			}
			if stock, err := ParseTest(cmp.Or(test.StockArgs, test.Args)); err != nil || !stock.StockCanRun() || stock.Ops[0].Kind != cmd.Ops[0].Kind {
				t.Errorf("stock dapltest cannot run %s %s: %v", name, test.Name, err)
			}
			// Both ends may be in one process, and each endpoint has up to a page of its own.
			if locked := 2 * (cmd.Memory() + 4096*int64(cmd.Connections())); locked > 6<<20 {
				t.Errorf("%s %s locks %d bytes", name, test.Name, locked)
			}
		}
	}
}
