package tool

import (
	"context"
	"math"
	"strings"
	"testing"
)

// A fakeProcess has printed this text and ended.
type fakeProcess string

func (fakeProcess) Wait() error      { return nil }
func (p fakeProcess) Output() string { return string(p) }

func fakePair(client string) Pair {
	machine := func(text string) Machine {
		return func(context.Context, ...string) (Process, error) { return fakeProcess(text), nil }
	}
	return Pair{Server: machine("Dapltest: Service Point Ready"), Client: machine(client), Addr: "192.0.2.1"}
}

func TestEveryToolIsReducedToOperationsASecond(t *testing.T) {
	for name, c := range map[string]struct {
		rate Rate
		want float64
	}{
		"qperf": {fakePair("tcp_bw:\n    bw  =  1355546624 bytes/sec\n").TCPStream(65536), 20684},
		"UCX": {fakePair("iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr\n"+
			"30000,1.524,5.805,5.805,10.51,10.51,170000,172274\n").UCX("lo", ""), 172274},
		"libfabric": {fakePair("bytes   #sent   #ack     total       time     MB/sec    usec/xfer   Mxfers/sec\n"+
			"64      10k     =10k     1.2m        0.16s      8.00       8.00       0.12\n").Libfabric("lo", 64, 1), 125000},
		"perftest": {fakePair(" #bytes     #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate[Mpps]\n" +
			" 65536      200              31.00              30.50  \t\t   0.000488\n").PerftestStream("ib_write_bw"), 488},
		"ours": {fakePair(`{"operations":500,"elapsedNanoseconds":250000000}`).Dapltest("dapltest", "ia", "-T P RW"), 2000},
		"stock": {fakePair("Operation Throughput : 3760.5 ops/sec\nLatency\n Arithmetic mean : 1.0 us\n maximum : 2.0 us\n"+
			"End of Work -- Client Exiting\n").StockDapltest("dapltest", "ia", "-T P RW 4096 2"), 3760.05},
	} {
		if got, err := c.rate(t.Context()); err != nil || math.Abs(got-c.want) > 1e-3 {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, c.want)
		}
	}
}

func TestARunWithoutFiguresFails(t *testing.T) {
	p := fakePair("connection refused")
	for _, rate := range []Rate{
		p.TCPStream(1), p.UCX("lo", ""), p.Libfabric("lo", 1, 1), p.PerftestStream("ib_write_bw"),
		p.Dapltest("dapltest", "ia", "-T P RW"), p.StockDapltest("dapltest", "ia", "-T P RW"),
	} {
		if got, err := rate(t.Context()); err == nil || !strings.Contains(err.Error(), "connection refused") {
			t.Errorf("got %v, %v; want an error that quotes the output", got, err)
		}
	}
}
