package dapltest

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
)

func TestTransactionCountsEveryByte(t *testing.T) {
	r := startServer(t, longTimeout).pass(t,
		"-T T -i 5 -t 2 -w 3 client RW 100 3 server RW 7 server RR 1000 2 client RR 11 client SR 13 2 -f server SR 17 -f")
	const repeats = 5 * 2 * 3
	got := []int64{r.Operations, r.Written, r.Read, r.Sent, r.Received, r.Bytes, r.Checked}
	want := []int64{repeats * 6, repeats * 307, repeats * 2011, repeats * 26, repeats * 17, repeats * 2361, 0}
	if !slices.Equal(got, want) || r.StockServer {
		t.Errorf("got %v, want %v", got, want)
	}
	if l := r.Latency; l.Min <= 0 || !slices.IsSorted([]int64{int64(l.Min), int64(l.P50), int64(l.P99), int64(l.Max), int64(r.Elapsed)}) {
		t.Errorf("got %+v in %v", l, r.Elapsed)
	}
}

func TestValidationPassesInEverySegmentLayout(t *testing.T) {
	server := startServer(t, longTimeout)
	for _, flags := range []string{"", "-P", "-r -t 2 -w 2"} {
		for _, layout := range []string{"0 1", "1 1", "7 3", "255 2", "256 4", "257 4", "70000 2"} {
			server.pass(t, fmt.Sprintf("-T T -V -i 3 %s client RW %[2]s server RW %[2]s client RR %[2]s server RR %[2]s "+
				"client SR %[2]s -f server SR %[2]s -f", flags, layout))
		}
	}
}

func TestValidationOutlastsTheRoundsOfItsPattern(t *testing.T) {
	if r := startServer(t, longTimeout).pass(t, "-T T -V -i 300 server RW 9"); r.Checked != 300*9 {
		t.Errorf("checked %d bytes", r.Checked)
	}
}

func TestPerformanceCompletesExactlyItsIterations(t *testing.T) {
	server := startServer(t, longTimeout)
	for _, flags := range []string{"", "-p 1", "-p 7 -m p", "-p 50"} {
		for _, kind := range []string{"RW", "RR"} {
			r := server.pass(t, "-T P -i 131 "+flags+" "+kind+" 100 3")
			if r.Operations != 131 || r.Bytes != 131*300 || r.BitsPerSecond() <= 0 || r.Latency.P50 <= 0 {
				t.Errorf("%s %s: got %+v", flags, kind, r)
			}
		}
	}
}

func TestCountedRunSharesItsIterationsAmongEndpoints(t *testing.T) {
	server := startServer(t, longTimeout)
	for _, text := range []string{"-i 131 RW 100 3", "-i 131 -p 5 --warmup 5ms RR 100 3", "-i 131 --warmup 5ms RW 30000", "-i 2 RW 0"} {
		cmd := commandFor(t, server.addr.Addr(), "-T P "+text)
		r := server.pass(t, "-T P --endpoints 3 "+text)
		if want := int64(cmd.Iterations); r.Operations != want || r.Bytes != want*int64(cmd.Ops[0].Bytes()) || r.Endpoints != 3 || r.Warmup < cmd.Warmup {
			t.Errorf("%s: got %+v", text, r)
		}
	}
}

func TestTimedRunLastsItsDuration(t *testing.T) {
	server := startServer(t, longTimeout)
	for _, flags := range []string{"", "-p 1", "-p 7 -m p --endpoints 2", "--endpoints 4 --warmup 30ms"} {
		for _, op := range []string{"RW 100 3", "RR 100 3", "RW 70000"} {
			text := "-T P -i 5 --duration 20ms " + flags + " " + op
			cmd, r := commandFor(t, server.addr.Addr(), text), server.pass(t, text)
			if r.Elapsed < cmd.Duration || r.Warmup < cmd.Warmup || r.Operations < 1 || r.Bytes != r.Operations*int64(r.OperationBytes) ||
				r.Endpoints != cmd.Endpoints || r.InFlight > r.Endpoints*r.Pipeline || r.Latency.P50 <= 0 {
				t.Errorf("%s: got %+v", text, r)
			}
		}
	}
}

// TCP takes each write at once, and a whole one would need 100 s to cross the path.
func TestSlowPathGetsItsTrueBandwidth(t *testing.T) {
	t.Parallel()
	const bytesPerSecond = 100_000
	server := startServer(t, longTimeout)
	addr := server.behindProxy(t, throttling(bytesPerSecond), passThrough)
	r, err := Run(t.Context(), openSoft(t), commandFor(t, addr, "-T P --duration 100ms RW 10000000"), Observer{})
	if err != nil {
		t.Fatal(err)
	}
	if got := r.BitsPerSecond() / 8; got <= 0 || got > bytesPerSecond || r.Operations > 8 || r.OperationBytes != minOperationBytes {
		t.Errorf("got %d bytes a second from %d operations of %d, want at most %d from a few short ones",
			got, r.Operations, r.OperationBytes, bytesPerSecond)
	}
	if session := <-server.sessions; session.Err != nil {
		t.Error(session.Err)
	}
}

func TestPipelineDoesNotAllocate(t *testing.T) {
	server := startServer(t, longTimeout)
	mallocs := func(operations int) int {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		server.pass(t, fmt.Sprintf("-T P -i %d -p 2 --endpoints 2 RR 8", operations))
		runtime.ReadMemStats(&after)
		return int(after.Mallocs - before.Mallocs)
	}
	if few, many := mallocs(10), mallocs(3010); many-few > 1000 {
		t.Errorf("3000 more operations made %d more allocations", many-few)
	}
}
