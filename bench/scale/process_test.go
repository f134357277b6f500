package scale

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/e2e/sim"
)

const mebibyte = 1 << 20

// A program gives its path, and is built when first asked.
type program func() string

func newProgram(b *testing.B, name string) program {
	return sync.OnceValue(func() string { return sim.Build(b, name) })
}

// cpuTime is the time that all of a process's threads have run.
func cpuTime(b *testing.B, p *sim.Process) time.Duration {
	b.Helper()
	const scheduledTime = 2 // CPUCLOCK_SCHED; the sum below is clock_getcpuclockid(3)
	var spent unix.Timespec
	must(b, unix.ClockGettime(int32(^p.PID()<<3|scheduledTime), &spent))
	return time.Duration(spent.Nano())
}

// peakMiB is the most memory that a process has had resident, its program's pages included.
func peakMiB(b *testing.B, p *sim.Process) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	must(b, err)
	return numberAfter(b, "VmHWM:", status) * 1024 / mebibyte
}

func numberAfter(b *testing.B, label string, text []byte) float64 {
	b.Helper()
	match := regexp.MustCompile(regexp.QuoteMeta(label) + `\s*([\d.]+)`).FindSubmatch(text)
	if match == nil {
		b.Fatalf("no %q in %.200s", label, text)
	}
	number, err := strconv.ParseFloat(string(match[1]), 64)
	must(b, err)
	return number
}

func fetch(b *testing.B, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", url, response.Status, body)
	}
	return body, err
}

// operator is a running operator that can be profiled.
type operator struct {
	*sim.Process

	profiles string
}

func startOperator(b *testing.B, c *sim.Cluster, program program) operator {
	b.Helper()
	address := sim.FreeAddress(b).String()
	o := operator{c.StartOperator(b, program(), "--pprof-address="+address), "http://" + address + "/debug/pprof/"}
	fmt.Fprintln(os.Stderr, "the operator's profiles are at", o.profiles)
	return o
}

// liveHeapMiB is what is left of the heap after two collections, since a sync.Pool outlasts one.
func (o operator) liveHeapMiB(b *testing.B) float64 {
	b.Helper()
	var profile []byte
	for range 2 {
		var err error
		profile, err = fetch(b, o.profiles+"heap?gc=1&debug=1")
		must(b, err)
	}
	return numberAfter(b, "# HeapAlloc =", profile) / mebibyte
}
