package wire

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/dapltest/args"
)

func encode(t *testing.T, line string) (cmd args.Command, info, command []byte) {
	t.Helper()
	cmd, err := args.Parse(strings.Fields(line))
	if err != nil {
		t.Fatal(err)
	}
	info, command = EncodeStockRequest(cmd)
	return cmd, info, command
}

const (
	transaction = "-T T -s h -D i -n 9 -R EC -i 11 -t 2 -w 3 -V -r server RW 13 4 client SR 5 -f server SR 6 -f"
	performance = "-T P -s h -D i -n 9 -R PM -i 11 -m p RW 13 4"
)

// The offsets are those of the C structures.
func TestFieldsLieWhereStockDapltestHasThem(t *testing.T) {
	tests := []struct {
		line          string
		info, command map[int]uint32
	}{
		{transaction, map[int]uint32{0: 6, 4: 1, 8: 1, 12: 6}, map[int]uint32{
			0: 6, 4: 1, 8: 'h', 264: 11, 268: 2, 272: 3, 276: 0, 280: 1, 284: 0, 288: 1, 292: 0, 296: 9, 304: 'i', 560: 4, 564: 6,
			568: 1, 572: 1, 576: 4, 580: 13, 584: 0, 588: 0, 592: 2, 604: 1, 628: 1, 640: 4096, 648: 0, 668: 1,
		}},
		{performance, map[int]uint32{8: 2, 12: 1}, map[int]uint32{
			0: 6, 8: 'h', 264: 'i', 520: 8, 528: 1, 532: 11, 536: 0xffffffff, 540: 1, 544: 13, 548: 4, 556: 9,
		}},
		{"-T Q -s h -D i -n 9 -d", map[int]uint32{8: 4, 12: 0}, map[int]uint32{0: 'h', 256: 'i', 512: 1, 520: 9}},
	}
	for _, test := range tests {
		_, info, command := encode(t, test.line)
		check := func(message []byte, fields map[int]uint32) {
			for offset, want := range fields {
				if got := order.Uint32(message[offset:]); got != want {
					t.Errorf("%s: offset %d holds %d, want %d", test.line, offset, got, want)
				}
			}
		}
		check(info, test.info)
		check(command, test.command)
	}
}

func TestStockRequestsSurviveTheWire(t *testing.T) {
	for _, line := range []string{transaction, performance, "-T Q -s h"} {
		cmd, info, command := encode(t, line)
		got, err := DecodeStockRequest(info, command)
		if diff := cmp.Diff(cmd.With(args.New(cmd.Mode)), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", line, err, diff)
		}
	}
}

func TestOurRequestsSurviveTheWire(t *testing.T) {
	longest := "-T T -s h" + strings.Repeat(" client SR 100000 32 -f server SR 100000 32 -f", args.MaxOps/2)
	for _, line := range []string{transaction, longest, performance + " --endpoints 4 --duration 1s --timeout 8s", "-T Q -s h"} {
		cmd, _, _ := encode(t, line)
		message := Request{cmd, 77}.Encode()
		want := Request{cmd.With(args.New(cmd.Mode)), 77}
		want.Command.Timeout = cmd.Timeout
		got, err := DecodeRequest(message)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || len(message) > ControlSize {
			t.Errorf("%.50s: %d bytes, %v\n%s", line, len(message), err, diff)
		}
	}
}

func TestDamagedMessagesOfOursAreSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cmd, _, _ := encode(t, transaction)
	for range 2000 {
		message := Request{cmd, 77}.Encode()
		message[random.IntN(len(message))] = byte(random.Uint32())
		message = message[:random.IntN(len(message)+1)]
		if r, err := DecodeRequest(message); err == nil && (r.Command.Check() != nil || r.Command.Mode != args.Transaction) {
			t.Fatalf("accepted %v", r.Command)
		}
		if reply, err := DecodeReply(message); (err != nil) != (len(message) < replyHeaderSize) {
			t.Fatalf("%q: got %v, %v", message, reply, err)
		}
	}
}

func TestServersAndLimitsAreNoRequests(t *testing.T) {
	for _, mode := range []args.Mode{args.Server, args.Limit} {
		if r, err := DecodeRequest(Request{Command: args.New(mode)}.Encode()); err == nil {
			t.Errorf("accepted %v", r.Command)
		}
	}
}

func TestDamagedRequestsNeverPassAsMoreThanTheLimits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		_, info, command := encode(t, []string{transaction, performance}[i%2])
		for range 3 {
			order.PutUint32(command[4*(64+random.IntN(110)):], random.Uint32()>>random.IntN(32))
		}
		c, err := DecodeStockRequest(info, command)
		if err != nil || c.Check() != nil {
			continue
		}
		if c.Memory() < 0 || c.Memory() > args.MaxMemory || c.Connections() < 1 || c.Connections() > args.MaxConnections {
			t.Fatalf("accepted %v", c)
		}
	}
}

func TestRefusalReachesOurClientAndStopsAStockOne(t *testing.T) {
	want := Reply{Timeout: time.Second, Refusal: &Report{Failed, "open", "Memlock", "too low"}}
	got, err := DecodeReply(want.Encode())
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	if _, err := DecodeStockReply(want.EncodeStock()); err == nil || !strings.Contains(err.Error(), "version 0") {
		t.Errorf("got %v, want a wrong version", err)
	}
}

func TestReportsAreCutAndSafeToPrint(t *testing.T) {
	message := Report{Kind: Failed, Message: "a\x1b[2J\n" + strings.Repeat("b", 2*MaxReportSize)}.Encode()
	if got := DecodeReport(message).Message; !strings.HasPrefix(got, "a [2J b") || len(message) != MaxReportSize {
		t.Errorf("got %q", got)
	}
}
