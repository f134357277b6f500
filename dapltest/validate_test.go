package dapltest

import (
	"slices"
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// The data connection carries under 500 bytes each way before its first operation.
const inFirstOperation = 3000

func TestDamagedDataFailsBothEnds(t *testing.T) {
	damages := map[string]func([]byte){
		"flipped bit":    func(b []byte) { b[0] ^= 1 },
		"swapped pieces": func(b []byte) { copy(b, slices.Concat(b[8:], b[:8])) },
	}
	for text, towardServer := range map[string]bool{
		"-T T -V -i 2 client SR 1001 4":           true,
		"-T T -V -i 2 client RW 1001 4":           true,
		"-T T -V -i 2 server RR 4000":             true,
		"-T T -V -i 2 server SR 4000":             false,
		"-T T -V -i 2 server RW 1024 4":           false,
		"-T T -V -i 2 client RR 4000 client SR 8": false, // the SR keeps the barrier behind the read
		"-T P -i 1 RR 4000":                       false,
	} {
		for name, damage := range damages {
			t.Run(text+"/"+name, func(t *testing.T) {
				server := startServer(t, longTimeout)
				toServer, toClient := relay(passThrough), altering(inFirstOperation, damage)
				if towardServer {
					toServer, toClient = toClient, toServer
				}
				_, err := Run(t.Context(), openSoft(t), commandFor(t, server.behindProxy(t, toServer, toClient), text), Observer{})
				clientHeard := wantFailure(t, err, cause.StageTransfer, cause.DataMismatch, "operation 1", "segment")
				serverHeard := wantFailure(t, (<-server.sessions).Err, cause.StageTransfer, cause.DataMismatch)
				if clientHeard != towardServer || serverHeard == towardServer {
					t.Errorf("the wrong end found it: %v", err)
				}
			})
		}
	}
}

func TestServerChecksWhatAPerformanceTestWrote(t *testing.T) {
	server := startServer(t, longTimeout)
	addr := server.behindProxy(t, altering(4000+inFirstOperation, func(b []byte) { b[0]++ }), passThrough)
	_, err := Run(t.Context(), openSoft(t), commandFor(t, addr, "-T P -i 1 RW 4000"), Observer{})
	wantFailure(t, err, cause.StageTransfer, cause.DataMismatch, "the server reports")
}

func TestEveryMissingByteIsCaught(t *testing.T) {
	for _, key := range []uint64{0, 1} {
		buffers, end := layOut([]args.Op{{Kind: args.SendRecv, Size: 21, Segments: 3}}, true, 0)
		b, memory := &buffers[0], make([]byte, end)
		b.key = key
		for round := range 256 {
			b.fill(memory, byte(round))
			stale := slices.Clone(memory)
			for i := range 3 * 21 {
				b.fill(memory, byte(round+1))
				b.segment(memory, i/21)[i%21] = b.segment(stale, i/21)[i%21]
				if b.check(memory, byte(round+1)) == nil {
					t.Fatalf("key %d, round %d: a stale byte %d passes", key, round, i)
				}
			}
		}
	}
}

func TestCompletionsAreCheckedForStatusAndLength(t *testing.T) {
	for want, e := range map[cause.Cause]dapl.Event{
		cause.LengthMismatch: {Op: dapl.RDMARead, Length: 4096},
		cause.TransferError:  {Op: dapl.RDMARead, Status: dapl.RemoteAccessError},
	} {
		if err := checkCompletion(&e, 8192); CauseOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
