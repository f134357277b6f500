package perftest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	const bandwidth = "ib_write_bw --size=1048576 --duration=4 --qp=4"
	for text, want := range map[string]string{
		"ib_write_bw -s 1048576 -q 4 -D 4":                          bandwidth,
		"\ufeff ib_write_bw\t-s1m --qp 4\r\n--duration=4\r\n":       bandwidth,
		"ib_write_bw -F --report_gbits -c RC -D 4 -q4 --size 1024K": bandwidth,
		"ib_send_lat -I 0": "ib_send_lat --inline_size=0",
		"ib_read_bw -NF --use_cuda --use_cuda_dmabuf": "ib_read_bw --use_cuda_dmabuf GPU -1",
		"ib_atomic_bw --use_cuda=0":                   "ib_atomic_bw GPU 0",
	} {
		c, err := Parse(text)
		got := strings.Join(append([]string{c.Program()}, c.Words()...), " ")
		if c.GPU != nil {
			got += fmt.Sprint(" GPU ", *c.GPU)
		}
		if got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "begin with the program",
		"-s 65536":                      "begin with the program",
		"/bin/ib_write_bw":              "begin with the program",
		"ib_write_bw -d mlx5_0":         "-d (--ib-dev): the operator chooses",
		"ib_write_bw --tclass=106":      "--tclass: this comes from the pool's params",
		"ib_write_bw -a":                "a test for each size",
		"ib_write_bw 10.0.0.1":          "the operator chooses the server",
		"ib_write_bw --use_cuda 0":      "a bare --use_cuda",
		"ib_write_bw --mmap=/etc/x":     "unknown flag: --mmap",
		"ib_write_bw -s":                "needs an argument",
		"ib_write_bw -s 1G":             "from 1 to 67108864",
		"ib_write_bw -s 1 -s 2":         "given twice",
		"ib_write_bw --odp=no":          "takes no value",
		"ib_write_bw -s 64M -q 8":       "256 MiB",
		"ib_write_bw -n 10 -D 1":        "either -n or -D",
		"ib_write_bw -D 2 -f 1":         "more than twice",
		"ib_write_bw -m 1500":           "-m must be",
		"ib_write_bw -n 100 -l 16":      "must divide",
		"ib_write_bw -l 16":             "must divide -n",
		"ib_write_bw -l 4 -Q 3 -D 4":    "-Q must divide",
		"ib_write_bw -c UC":             "only RC",
		"ib_write_bw --use_cuda_dmabuf": "needs --use_cuda",
		"ib_write_lat -q 2":             "ib_write_lat does not take it",
		"ib_write_lat --use_cuda":       "use ib_read_lat",
		"ib_atomic_bw -s 8":             "ib_atomic_bw does not take it",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestWordsParseToTheSameCommand(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		words := []string{fmt.Sprintf("ib_%s_%s", []Verb{Write, Read, Send, Atomic}[random.IntN(4)], []string{"bw", "lat"}[random.IntN(2)])}
		for range random.IntN(4) {
			o := options[random.IntN(len(options))]
			if words = append(words, "--"+o.name); !o.isSwitch() {
				words = append(words, strconv.FormatInt(random.Int64N(o.max+2), 10))
			}
		}
		text := strings.Join(words, " ")
		first, err := Parse(text)
		if err != nil {
			continue
		}
		accepted++
		if second, err := Parse(first.Program() + " " + strings.Join(first.Words(), " ")); err != nil || !slices.Equal(first.Words(), second.Words()) {
			t.Fatalf("%q gave %q, and that %q, %v", text, first.Words(), second.Words(), err)
		}
	}
	if accepted < 500 {
		t.Errorf("only %d command lines were accepted", accepted)
	}
}

func TestLongest(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"ib_write_bw -D 4": 4 * time.Second, "ib_write_bw -n 50 -q 2": 7 * time.Second, "ib_read_lat": 10 * time.Second,
	} {
		if c, err := Parse(text); err != nil || c.Longest() != want {
			t.Errorf("%s: got %v, %v; want %v", text, c.Longest(), err, want)
		}
	}
}
