// Package sim is a cluster without machines: a real API server and etcd with the chart installed, and
// kubedapl's real programs as child processes. Package fakenode supplies its nodes and runners.
package sim

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// Namespace is where the chart is installed.
const Namespace = "kubedapl"

// The chart's service accounts.
const (
	OperatorAccount     = "kubedapl-operator"
	DevicePluginAccount = "kubedapl-device-plugin"
)

// Cluster is a running control plane, and an administrator's client of it.
type Cluster struct {
	client.Client

	// Config is the administrator's.
	Config *rest.Config

	env *envtest.Environment
	// unstarted is the API server as it was configured.
	unstarted envtest.APIServer
	auditLog  string
	// operatorArgs are those of the chart's Deployment.
	operatorArgs []string
	webhookPort  uint16
}

// Start runs a cluster until t ends. It has no nodes yet, and no operator.
// Each of values sets one of the chart's, as in "monitor.enabled=true".
func Start(t testing.TB, values ...string) *Cluster {
	t.Helper()
	return StartWithGates(t, "", values...)
}

// StartWithGates is Start with feature gates, as in "DRADeviceTaints=true".
func StartWithGates(t testing.TB, gates string, values ...string) *Cluster {
	t.Helper()
	dir := t.TempDir()
	c := &Cluster{
		env:      &envtest.Environment{CRDDirectoryPaths: []string{testenv.Path("config", "crd")}},
		auditLog: filepath.Join(dir, "audit.log"),
	}
	policy := filepath.Join(dir, "audit.yaml")
	must(t, os.WriteFile(policy, []byte(auditPolicy), 0o600))
	server := c.env.ControlPlane.GetAPIServer()
	server.CertDir = dir // so that its keys outlast a restart
	server.Configure().
		Set("feature-gates", gates).
		Set("runtime-config", fmt.Sprint("api/alpha=", gates != "")). // a scheduler with alpha gates waits for those kinds
		Set("audit-policy-file", policy).
		Set("audit-log-path", c.auditLog).
		Set("shutdown-watch-termination-grace-period", "1s") // or open watches hold up a stop for a minute
	c.unstarted = *server
	c.Config = testenv.StartWith(t, c.env)
	c.Client = testenv.Client(t, c.Config)
	c.installChart(t, values)
	return c
}

// StopAPIServer stops the API server, but not etcd, until the returned function is called.
func (c *Cluster) StopAPIServer(t testing.TB) (start func()) {
	t.Helper()
	server := c.env.ControlPlane.GetAPIServer()
	must(t, server.Stop())
	return func() {
		t.Helper()
		// One that has run would add to its last arguments.
		again := c.unstarted
		again.SecureServing, again.EtcdURL, again.Path = server.SecureServing, server.EtcdURL, server.Path
		again.StartTimeout, again.StopTimeout = server.StartTimeout, server.StopTimeout
		*server = again
		must(t, server.Start())
	}
}

// StartControllers runs Kubernetes' own garbage collector and its controllers of namespaces and quotas.
func (c *Cluster) StartControllers(t testing.TB) {
	t.Helper()
	StartKubernetes(t, c.Config, "kube-controller-manager",
		"--controllers=garbage-collector-controller,namespace-controller,resourcequota-controller", "--kube-api-qps=500", "--kube-api-burst=500")
}

// As returns the configuration of one of the chart's service accounts. With a node, it is that of a pod there.
func (c *Cluster) As(t testing.TB, account, node string) *rest.Config {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	if node != "" {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Node", Name: node}
	}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: account}}
	must(t, c.SubResource("token").Create(t.Context(), owner, request))
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = request.Status.Token
	return config
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
