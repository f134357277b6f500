package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// logTail is how much of a program's log a failed test shows.
const logTail = 4 << 10

// Build compiles one of kubedapl's programs as `make build` does, and returns its path.
func Build(t testing.TB, name string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), name)
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "./cmd/"+name)
	build.Dir = testenv.Path()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", name, err, out)
	}
	return program
}

// Process is a running program.
type Process struct {
	process *os.Process
	ended   chan struct{}
	log     string
}

// StartProcess runs program until t ends, with api in $KUBECONFIG. The test fails if the program ends by itself.
func StartProcess(t testing.TB, api *rest.Config, program string, args ...string) *Process {
	t.Helper()
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"sim": {Server: api.Host, CertificateAuthorityData: api.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"sim": {Token: api.BearerToken, ClientCertificateData: api.CertData, ClientKeyData: api.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"sim": {Cluster: "sim", AuthInfo: "sim"}},
		CurrentContext: "sim",
	}, kubeconfig))
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"KUBECONFIG=" + kubeconfig, "TMPDIR=" + dir}, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, cmd.Start())
	p := &Process{cmd.Process, make(chan struct{}), log.Name()}
	go func() {
		defer close(p.ended)
		if err := cmd.Wait(); !wasKilled(err) {
			t.Errorf("%s ended by itself: %v", filepath.Base(program), err)
		}
	}()
	t.Cleanup(func() {
		p.Kill()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(program), text[max(0, len(text)-logTail):])
		}
	})
	return p
}

// StartKubernetes runs kube-controller-manager or kube-scheduler as the only one of its kind, and with no port.
func StartKubernetes(t testing.TB, api *rest.Config, program string, args ...string) *Process {
	t.Helper()
	common := []string{"--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"}
	return StartProcess(t, api, testenv.Binary(t, program), append(common, args...)...)
}

func wasKilled(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.process.Pid }

// Log returns all that the program has printed.
func (p *Process) Log(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(p.log)
	must(t, err)
	return string(text)
}

// Kill sends SIGKILL, and waits until the process has gone.
func (p *Process) Kill() {
	_ = p.process.Kill() // fails only if it has gone already
	<-p.ended
}

// FreeAddress returns a loopback address for a program to listen on. Its port lies below those that
// the kernel picks for outgoing connections, so none of them takes it while the program is down.
func FreeAddress(t testing.TB) netip.AddrPort {
	t.Helper()
	var address netip.AddrPort
	testenv.Eventually(t, func() error {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(10000+rand.IntN(20000)))
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address.String())
		if err != nil {
			return fmt.Errorf("find a free port: %w", err)
		}
		return listener.Close()
	})
	return address
}
