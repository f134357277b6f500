package args

import (
	"fmt"
	"strings"
)

// A Test is one member of a suite.
type Test struct {
	Name string // a DNS label
	Args string // for [ParseTest]
	// StockArgs is a counted equivalent of Args if stock dapltest cannot run those, and else empty.
	StockArgs string
}

// SuiteNames lists the suites, the usual one first.
func SuiteNames() []string {
	return []string{"quick", "regress", "bandwidth", "latency", "connections"}
}

// Suite returns the tests of the named suite. Every operation has one segment, which is all that
// some adapters take. Each test's buffers fit a locked-memory limit of 8 MiB with both its ends, and
// those of quick's do so eight times over.
func Suite(name string) ([]Test, error) {
	switch name {
	case "quick":
		return quick(), nil
	case "regress":
		return regress(), nil
	case "bandwidth":
		return bandwidth(), nil
	case "latency":
		return []Test{
			{Name: "write", Args: "-T P -i 10000 -p 1 RW 4"},
			{Name: "write-polled", Args: "-T P -i 10000 -p 1 -m p RW 4"},
			{Name: "read", Args: "-T P -i 10000 -p 1 RR 4"},
			{Name: "send-round-trip", Args: "-T T -i 10000 client SR 4 -f server SR 4 -f"},
		}, nil
	case "connections":
		return []Test{
			{Name: "endpoints-64", Args: "-T T -i 4 -V -t 4 -w 16 client SR 256 server RW 256 server SR 256"},
			{Name: "endpoints-256", Args: "-T T -i 4 -t 16 -w 16 client SR 256 server SR 256"},
			{Name: "endpoints-512", Args: "-T T -i 4 -t 64 -w 8 client SR 256 server SR 256"},
		}, nil
	}
	return nil, fmt.Errorf("unknown suite %q; give one of %s", name, strings.Join(SuiteNames(), ", "))
}

// fillLink are the options that keep 2 ms of large writes queued at 400 Gb/s, on several paths.
// With a depth of 200, an mlx5 send queue is just within 64 KiB.
const fillLink = "-p 200 --endpoints 4"

func quick() []Test {
	const timeout = " --timeout 8s" // a dead path costs less than 10 s
	return []Test{
		{
			// Few iterations, since each lost packet stops it for up to a second.
			Name: "validate",
			Args: "-T T -i 3 -V" + timeout + " client RW 8192 server RW 4096 client RR 4096 server RR 4096 client SR 2048 server SR 256",
		},
		{
			Name:      "bandwidth",
			Args:      "-T P -i 100 " + fillLink + " --warmup 200ms --duration 1s" + timeout + " RW 131072",
			StockArgs: "-T P -i 200 -p 16" + timeout + " RW 65536",
		},
		{
			// A read, since on iWARP a write completes before it has arrived. It is timed, so that
			// lost packets do not prolong it.
			Name:      "latency",
			Args:      "-T P -i 200 -p 1 --duration 50ms" + timeout + " RR 4",
			StockArgs: "-T P -i 200 -p 1" + timeout + " RR 4",
		},
	}
}

// regress is the six tests of uDAPL's regress.sh.
func regress() []Test {
	const (
		run   = "-T T -i 10000 "
		write = "client SR 256 server RW 4096 server SR 256"
		mixed = write + " " + write + " client SR 4096 server SR 256"
	)
	return []Test{
		{Name: "send", Args: run + "client SR 256 server SR 256"},
		{Name: "write", Args: run + write},
		{Name: "read", Args: run + "client SR 256 server RR 4096 server SR 256"},
		{Name: "mixed", Args: run + mixed},
		{Name: "endpoints", Args: run + "-w 8 " + mixed},
		{Name: "threads", Args: run + "-t 4 -w 8 " + mixed},
	}
}

func bandwidth() []Test {
	sizes := []struct {
		label             string
		bytes, iterations int
	}{{"64", 64, 10000}, {"1k", 1 << 10, 10000}, {"4k", 4 << 10, 10000}, {"64k", 64 << 10, 2000}, {"1m", 1 << 20, 250}}
	var tests []Test
	for _, op := range []struct {
		label string
		kind  Kind
	}{{"write", Write}, {"read", Read}} {
		for _, size := range sizes {
			tests = append(tests, Test{
				Name:      op.label + "-" + size.label,
				Args:      fmt.Sprintf("-T P %s --warmup 200ms --duration 1s %s %d", fillLink, op.kind, size.bytes),
				StockArgs: fmt.Sprintf("-T P -i %d -p 64 %s %d", size.iterations, op.kind, size.bytes),
			})
		}
	}
	return tests
}
