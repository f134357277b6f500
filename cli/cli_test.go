package cli

import (
	"bytes"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// transcript can be read while a command writes to it.
type transcript struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.String()
}

// invocation is a command that has been started.
type invocation struct {
	t           *testing.T
	args        []string
	out, errOut transcript
	status      chan int
}

func start(t *testing.T, input string, args ...string) *invocation {
	in := &invocation{t: t, args: args, status: make(chan int, 1)}
	go func() {
		in.status <- Main(t.Context(), args, genericiooptions.IOStreams{In: strings.NewReader(input), Out: &in.out, ErrOut: &in.errOut})
	}()
	return in
}

// want checks the exit status, the start of the verdict or error, and what else must be said.
// Runs of spaces count as one. It returns the standard output.
func (in *invocation) want(status int, opening string, more ...string) string {
	in.t.Helper()
	got := <-in.status
	text := in.out.String() + in.errOut.String()
	flat := strings.Join(strings.Fields(text), " ")
	ok := got == status && strings.HasPrefix(flat, opening)
	for _, part := range more {
		ok = ok && strings.Contains(flat, part)
	}
	if !ok {
		in.t.Errorf("%q: want status %d, %q and %q; got status %d and\n%s", in.args, status, opening, more, got, text)
	}
	return in.out.String()
}

// fixture is an API server in which tests play the operator, the device plugins and the kubelets.
type fixture struct {
	client.Client

	kubeconfig string
}

func (w *fixture) dapl(t *testing.T, args ...string) *invocation {
	return start(t, "", append(args, "--kubeconfig", w.kubeconfig)...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	config := testenv.Start(t)
	w := &fixture{testenv.Client(t, config), filepath.Join(t.TempDir(), "kubeconfig")}
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, w.kubeconfig))
	return w
}

func TestWithAnAPIServer(t *testing.T) {
	w := newFixture(t)
	w.dapl(t, "ports").want(exitTrouble, "NOT READY: no node has reported")
	w.addNodes(t)
	t.Run("ports", w.testPorts)
	t.Run("why", w.testWhy)
	t.Run("quarantine", w.testQuarantine)
	t.Run("a fleet", w.testFleet)
	t.Run("run and report", w.testRunAndReport)
	t.Run("run without a verdict", w.testRunWithoutAVerdict)
	t.Run("run from a file", w.testRunFromAFile)
	t.Run("rerun and cancel", w.testRerunAndCancel)
	t.Run("completion", w.testCompletion)
}

func TestReportFromAFile(t *testing.T) {
	file := func(head string, outcomes ...string) string {
		var results []string
		for i, pair := range []string{"ab", "ac", "bc"} {
			results = append(results,
				`{"client": {"node": "`+pair[:1]+`"}, "server": {"node": "`+pair[1:]+`"}, "test": "t", "outcome": "`+outcomes[i]+`"}`)
		}
		return "{" + head + `"results": [` + strings.Join(results, ",") + "]}"
	}
	report := func(input string) *invocation { return start(t, input, "report", "-f", "-") }

	report(file("", "Passed", "Passed", "Passed")).want(exitWell, "PASSED: 3 of 3 runs passed on 3 nodes.")
	report(file(`"phase": "Passed", "findings": [{"kind": "PortFault", "node": "a"}],`, "Passed", "Failed", "Failed")).
		want(exitTrouble, "FAILED: Port c fails with every partner")
	report(file(`"planned": 6,`, "Passed", "Passed", "Passed")).want(exitTrouble, "INCOMPLETE: 3 of 6 runs passed")
	report(file(`"phase": "Incomplete", "summary": "A node was left out.",`, "Passed", "Passed", "Passed")).
		want(exitTrouble, "INCOMPLETE: A node was left out.")
	report(`{"results": []}`).want(exitTrouble, "INCOMPLETE: Nothing was run.")
	report(file("", "Passed", "Fine", "Passed")).want(exitError, `error: read -: result 2: outcome "Fine"`)

	start(t, "", "report", "-f", filepath.Join(t.TempDir(), "absent.json")).want(exitError, "error: open", "absent.json")
	start(t, "{}", "report", "fabric", "-f", "-").want(exitError, "error: read -: it is not a bundle")
	start(t, "", "report", "-f", "-", "-o", "yaml").want(exitError, "error:", "text, json, junit or html")
}
