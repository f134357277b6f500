package stock

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// printed returns what dapltest 2.1.10 printed in a run over rxe or siw.
func printed(t *testing.T, name string) string {
	t.Helper()
	output, err := os.ReadFile("testdata/" + name + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

func judge(t *testing.T, text, output string) (Figures, error) {
	t.Helper()
	cmd, err := args.ParseTest(text)
	if err != nil {
		t.Fatal(err)
	}
	return Judge(cmd, output)
}

const (
	transaction = "-T T -i 20 -t 2 client SR 8192 3 server SR 8192 3"
	performance = "-T P -i 20 RW 4096 2"
)

func TestFigures(t *testing.T) {
	tests := []struct {
		text, output string
		want         Figures
	}{
		// It printed 12.13 MB/Sec each way.
		{transaction, printed(t, "transaction"), Figures{194179891, 4050018, 0}},
		{performance, printed(t, "performance"), Figures{246468444, 664250, 4738 * time.Microsecond}},
		{performance, strings.Replace(printed(t, "performance"), "664.25", "1.5", 1), Figures{246468444, 1050, 4738 * time.Microsecond}},
		{transaction, strings.ReplaceAll(printed(t, "validation-error"), "Validation Error", ""), Figures{}},
	}
	for _, test := range tests {
		if got, err := judge(t, test.text, test.output); err != nil || got != test.want {
			t.Errorf("%s: got %+v, %v; want %+v", test.text, got, err, test.want)
		}
	}
}

func TestFailuresThatExitWithZero(t *testing.T) {
	beforeTheEnd, _, _ := strings.Cut(printed(t, "transaction"), "DT_cs_Client: ==")
	tests := []struct{ text, output, stage, cause, line string }{
		{transaction, printed(t, "unknown-name"), "open", "NoAdapter", "Could not open nope"},
		{transaction, printed(t, "no-server"), "connect", "Refused", "NON_PEER_REJECTED"},
		{transaction, printed(t, "half-read"), "transfer", "LengthMismatch", "xfer 0x1000 wanted 0x2000"},
		{transaction, printed(t, "validation-error"), "transfer", "DataMismatch", "Validation Error"},
		{performance, printed(t, "link-down"), "transfer", "TransferError", "Client_Sync_Send"},
		{transaction, beforeTheEnd, "transfer", "Internal", "never printed that it finished"},
		{performance, printed(t, "transaction"), "transfer", "Internal", "never printed its statistics"},
		{performance, "", "transfer", "Internal", "never printed"},
	}
	for _, test := range tests {
		_, err := judge(t, test.text, test.output)
		if f, ok := errors.AsType[*Failure](err); !ok || string(f.Stage) != test.stage || string(f.Cause) != test.cause || !strings.Contains(f.Line, test.line) {
			t.Errorf("got %v, want %s at %s with %q", err, test.cause, test.stage, test.line)
		}
	}
}

// The lines are the format strings of dapltest 2.1.10 and its providers, filled in.
func TestOnlyPathErrorsBlameTheFabric(t *testing.T) {
	const rejected = "\nWarning: conn_event_wait DAT_CONNECTION_EVENT_NON_PEER_REJECTED\nDT_cs_Client: bad connection event"
	for output, want := range map[string]cause.Cause{
		"dapl_cma_active: ARP_ERR, retries(15) exhausted -> DST 10.0.0.1,62000":                  cause.Unreachable,
		"dapl_cma_active: PATH_RECORD_ERR, retries(15) exhausted, DST 10.0.0.1,62000":            cause.Unreachable,
		" CONN_RTU: QPS_RTR ERR Connection timed out (2,1,11,12,0) -> 10.0.0.1 f618" + rejected:  cause.Unreachable,
		" CONN_RTU: QPS_RTR ERR Invalid argument (2,1,11,12,0) -> 10.0.0.1 f618" + rejected:      cause.Internal,
		"dapl_cma_active: non-consumer REJ, reason=4, DST 10.0.0.1, 62000" + rejected:            cause.Timeout,
		"dapl_cma_active: CONN_ERR event=0x7 status=-110 TIMEOUT DST 10.0.0.1, 62000" + rejected: cause.Timeout,
		" ACCEPT: ERR 0x18 Too many open files on FD 9 l_cr 0x1":                                 cause.Resources,
		"DT_cs_Client: Cannot connect Endpoint DAT_INSUFFICIENT_RESOURCES":                       cause.Resources,
		"DT_cs_Client: Cannot connect Endpoint DAT_INTERNAL_ERROR":                               cause.Internal,
		"Test Error: dat_ep_post_send failed: DAT_INVALID_STATE\nClient: Test Failed":            cause.PeerLost,
		"Test Error: dat_ep_post_send failed: DAT_INVALID_PARAMETER\nClient: Test Failed":        cause.Internal,
		"Error determining CPU speed":                                                                cause.Internal,
		"DT_cs_Client: dat_pz_free error: DAT_INVALID_STATE":                                         cause.Internal,
		"Test Error: Send: No completion seen for endpoint 0x1 (#0)\nTest Error: send DTO problem\n": cause.TransferError,
	} {
		if f, ok := errors.AsType[*Failure](findFailure(output)); !ok || f.Cause != want {
			t.Errorf("%q: got %v, want %s", output, f, want)
		}
	}
}

func TestJudgeServer(t *testing.T) {
	for output, passes := range map[string]bool{
		Ready + " - error-prone\nServer: Transaction Test Finished for this client\n":    true,
		Ready + "\nTest Error: Server_Info_Send-reaping DTO problem, status = FAILURE\n": true,
		Ready + "\nTest Error: Client_Info_Recv-reaping DTO problem, status = FAILURE\n": false,

		Ready + "\nDT_cs_Server: dat_ia_close (graceful) error: DAT_INVALID_STATE DAT_INVALID_STATE_IA_IN_USE\n": true,
		Ready + "\nDT_cs_Server: dat_ia_close (abrupt) error: DAT_INVALID_STATE DAT_INVALID_STATE_IA_IN_USE\n":   false,

		printed(t, "server-lost-client"): false,
		"":                               false,
	} {
		if err := JudgeServer(output); (err == nil) != passes {
			t.Errorf("%q: got %v", output, err)
		}
	}
}
