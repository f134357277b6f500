// Package stock judges a run of uDAPL's own dapltest by its output, since that program exits with
// status 0 after most failures, and can print "Test completed successfully" after one.
package stock

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kubedapl/kubedapl/dapltest/args"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// Ready starts the line that the server prints whenever it waits for a client.
const Ready = "Dapltest: Service Point Ready"

// A Failure is what was wrong with a run.
type Failure struct {
	Stage cause.Stage
	Cause cause.Cause
	// Line is the line of output that shows it, or says what is missing.
	Line string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("stock dapltest: %s failed (%s): %s", f.Stage, f.Cause, f.Line)
}

// failurePatterns match lines that report a failure. The most specific come first.
var failurePatterns = []struct {
	line   *regexp.Regexp
	stage  cause.Stage
	reason cause.Cause
}{
	{regexp.MustCompile(`Too many open files`), cause.StageOpen, cause.Resources},
	{regexp.MustCompile(`reg_mr.* Cannot allocate memory`), cause.StageOpen, cause.Memlock},
	{regexp.MustCompile(`Could not open .*DAT_INVALID_ADDRESS`), cause.StageOpen, cause.NoAddress},
	{regexp.MustCompile(`no userspace device-specific driver|couldn't load driver`), cause.StageOpen, cause.DriverMismatch},
	{regexp.MustCompile(`Could not open `), cause.StageOpen, cause.NoAdapter},
	{regexp.MustCompile(`Command line syntax error|cannot use \d+ segments|buffer too large|cannot supply`), cause.StageOpen, cause.Unsupported},
	{regexp.MustCompile(`DAT_CONN_QUAL_IN_USE`), cause.StageOpen, cause.PortInUse},
	{regexp.MustCompile(`dat_\w+_create .*(error|failed)|ERR cq_allocate|(?i:no memory)`), cause.StageOpen, cause.Resources},
	{regexp.MustCompile(`getaddrinfo \(.*\) failed`), cause.StageResolve, cause.NoAddress},
	{regexp.MustCompile(`ARP_ERR|PATH_RECORD_ERR`), cause.StageResolve, cause.Unreachable},
	// The providers report these as a rejection or a local failure.
	{regexp.MustCompile(`(QPS_RTR|rdma_resolve_\w+|dapl_connect_socket.*) ERR.* ` + noPath), cause.StageResolve, cause.Unreachable},
	{regexp.MustCompile(`non-consumer REJ, reason=4,|CONN_ERR event=\w+ status=-110`), cause.StageConnect, cause.Timeout},
	{regexp.MustCompile(`DAT_INSUFFICIENT_RESOURCES`), cause.StageOpen, cause.Resources},
	{regexp.MustCompile(`QPS_RT[RS] ERR|Cannot connect Endpoint|dat_(ep_connect|cr_accept) .*error`), cause.StageConnect, cause.Internal},
	{regexp.MustCompile(`conn_event_wait .*NON_PEER_REJECTED`), cause.StageConnect, cause.Refused},
	{regexp.MustCompile(`conn_event_wait .*PEER_REJECTED`), cause.StageConnect, cause.Rejected},
	{regexp.MustCompile(`conn_event_wait .*TIMED_OUT`), cause.StageConnect, cause.Timeout},
	{regexp.MustCompile(`conn_event_wait .*UNREACHABLE`), cause.StageConnect, cause.Unreachable},
	{regexp.MustCompile(`\bconn_event_wait DAT_|bad connection event|Connection Failed`), cause.StageConnect, cause.PeerLost},
	{regexp.MustCompile(`VERSION MISMATCH|Unknown TestType`), cause.StageExchange, cause.Protocol},
	{regexp.MustCompile(`did not report ready`), cause.StageExchange, cause.Timeout},
	{regexp.MustCompile(`Test Error: .*(_Info|_Cmd)_`), cause.StageExchange, cause.PeerLost},
	{regexp.MustCompile(`Validation Error`), cause.StageTransfer, cause.DataMismatch},
	{regexp.MustCompile(`DTO problem, status = (FAILURE|LengthError)|DTO completion ERR`), cause.StageTransfer, cause.TransferError},
	{regexp.MustCompile(`Length mismatch`), cause.StageTransfer, cause.LengthMismatch},
	{regexp.MustCompile(`Test Error: .*(DTO problem|No completion seen)`), cause.StageTransfer, cause.TransferError},
	{regexp.MustCompile(`dat_ep_post_\w+ failed: DAT_INVALID_STATE|swallowing DAT_CONNECTION_EVENT_(BROKEN|DISCONNECTED)`), cause.StageTransfer, cause.PeerLost},
	{regexp.MustCompile(`bad disconnect event`), cause.StageDisconnect, cause.PeerLost},
	// These say that the test failed, but not why.
	{regexp.MustCompile(`Test Error|Test Failed|Internal Error|Error determining|swallowing`), cause.StageTransfer, cause.Internal},
	{regexp.MustCompile(`dat_\w+ .*(error|fails)`), cause.StageDisconnect, cause.Internal},
}

// noPath matches the errors of a system call that found no way to the peer.
const noPath = `(Connection timed out|No route to host|Network is unreachable)`

// harmless matches what a server now and then prints after a good test.
var harmless = regexp.MustCompile(
	// Its last control message was flushed. A client that has the message may disconnect before its
	// adapter acknowledges it, and one that lacks it fails by itself.
	`Test Error: Server_Info_Send-reaping DTO problem.*` +
		// It has freed all that it made, but its provider still holds something. It then closes abruptly.
		`|dat_ia_close \(graceful\) error: .*IA_IN_USE`)

// JudgeServer returns a [*Failure] if a server's output, with its standard error, reports one.
func JudgeServer(output string) error {
	if err := findFailure(harmless.ReplaceAllString(output, "")); err != nil {
		return err
	}
	if !strings.Contains(output, Ready) {
		return missing(cause.StageOpen, "that it is ready", output)
	}
	return nil
}

// Judge returns what a client of mode T, P or Q measured, or a [*Failure]. The output includes
// standard error. The figures are zero after mode Q, and after a run of mode T that took less than
// the millisecond by which stock dapltest counts.
func Judge(cmd args.Command, output string) (Figures, error) {
	if err := knownRace(output); err != nil {
		return Figures{}, err
	}
	if err := findFailure(output); err != nil {
		return Figures{}, err
	}
	if !strings.Contains(output, "End of Work -- Client Exiting") {
		return Figures{}, missing(cause.StageTransfer, "that it finished", output)
	}
	switch cmd.Mode {
	case args.Transaction:
		return transactionFigures(cmd, output)
	case args.Performance:
		return performanceFigures(cmd, output)
	default:
		return Figures{}, nil
	}
}

func findFailure(output string) error {
	for _, pattern := range failurePatterns {
		if at := pattern.line.FindStringIndex(output); at != nil {
			line, _, _ := strings.Cut(output[strings.LastIndexByte(output[:at[0]], '\n')+1:], "\n")
			return &Failure{pattern.stage, pattern.reason, strings.TrimSpace(line)}
		}
	}
	return nil
}

func missing(stage cause.Stage, what, output string) error {
	output = strings.TrimSpace(output)
	last := output[strings.LastIndexByte(output, '\n')+1:]
	return &Failure{stage, cause.Internal, fmt.Sprintf("it never printed %s; its last line was %q", what, last)}
}
