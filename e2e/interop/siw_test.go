//go:build lab

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapltest/stock"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// siwCommands move validated bytes by every operation, and open enough
// connections, with either end sending first, to trigger siw's start-up races.
var siwCommands = append([]string{
	"-T T -i 2 -V client RW 150000 1 server RW 70001 1 client RR 150000 1 server RR 70001 1 client SR 99999 1 server SR 256 3",
	"-T T -i 1 -V -t 2 -w 6 client SR 256 server SR 256",
	"-T P -i 16 RR 4096 1",
}, slices.Repeat([]string{"-T P -i 4 RW 4096 2"}, 3)...)

// The peer is stock dapltest on the kernel's siw, so none of it is our code.
func TestSoftInteroperatesWithSIW(t *testing.T) {
	for _, crc := range []string{"off", "on"} {
		line := fmt.Sprintf(`soft-end u2.0 nonthreadsafe default libdaplgo.so.2 kubedapl.2.0 "eth2 0 transport=soft crc=%s" ""`+"\n", crc)
		if err := os.WriteFile(filepath.Join(guests.Share, "siw-"+crc+".conf"), []byte(line), 0o644); err != nil {
			t.Fatal(err)
		}
		soft := []string{"env", "DAT_OVERRIDE=/share/siw-" + crc + ".conf", ourDapltest(t)}
		softPath := dapltestPath{"soft-end", lab.IWARP}

		t.Run("siw-accepts/crc="+crc, func(t *testing.T) {
			verifyCRC := watchSiw(t, node1, crc == "on")
			server := serveDapltest(t, stockDapltest, cmaOnSiw)
			for _, text := range append(siwCommands, "-T Q") {
				cmd := dapltestServer{path: softPath, port: server.port}.clientCommand(t, text)
				cmd.JSON = true
				if report := awaitReport(t, start(t, node2, append(soft, cmd.Words()...)...)); report.Outcome != "Passed" {
					t.Fatalf("%s: %s", text, report.Message)
				}
			}
			if err := server.Wait(); err != nil {
				t.Fatal(err)
			}
			if err := stock.JudgeServer(server.Output()); err != nil {
				t.Error(err)
			}
			verifyCRC()
		})

		t.Run("siw-connects/crc="+crc, func(t *testing.T) {
			verifyCRC := watchSiw(t, node2, crc == "on")
			const port = 1100 // below those of serveDapltest
			server := serve(t, node1, stock.Ready, append(soft, "-T", "S", "-D", softPath.ia, "-n", strconv.Itoa(port))...)
			for _, text := range append(siwCommands, "-T Q") {
				passStockClient(t, dapltestServer{path: cmaOnSiw, port: port}.clientCommand(t, text))
			}
			if err := server.Wait(); err != nil {
				t.Fatal(err)
			}
			if passed := strings.Count(server.Output(), "PASSED"); passed != len(siwCommands) {
				t.Errorf("the server passed %d of %d clients", passed, len(siwCommands))
			}
			verifyCRC()
		})
	}
}

// watchSiw captures the rail. The function it returns checks, with tshark, that
// every handshake negotiated the given use of CRCs and that siw acted on it.
func watchSiw(t *testing.T, siw *lab.Guest, crc bool) (verify func()) {
	t.Helper()
	const file = "siw.pcap"
	capture := serve(t, siw, "listening on", "tcpdump", "-Z", "root", "-B", "16384", "--immediate-mode", "-s", "4096", "-i", "eth2", "-w", "/share/"+file, "tcp")
	count := func(filter string) int {
		t.Helper()
		out, err := exec.CommandContext(t.Context(), "tshark", "-n", "-o", "tcp.try_heuristic_first:TRUE",
			"-r", filepath.Join(guests.Share, file), "-Y", filter).Output()
		if err != nil {
			t.Fatalf("tshark: %v", err)
		}
		return strings.Count(string(out), "\n")
	}
	return func() {
		t.Helper()
		if err := capture.Signal(syscall.SIGINT); err != nil {
			t.Fatal(err)
		}
		if err := capture.Wait(); err != nil {
			t.Fatal(err)
		}
		with, without := count("iwarp_mpa.rep && iwarp_mpa.crc_flag == 1"), count("iwarp_mpa.rep && iwarp_mpa.crc_flag == 0")
		summed := count("iwarp_mpa.crc_check != 0 && ip.src == " + siw.Addr(lab.IWARP))
		t.Logf("%d replies with CRC, %d without; siw sent %d packets with a CRC", with, without, summed)
		if (with > 0) != crc || (without > 0) == crc || (summed > 0) != crc {
			t.Errorf("the capture does not show crc=%t", crc)
		}
	}
}
