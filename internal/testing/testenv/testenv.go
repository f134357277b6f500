// Package testenv runs a real etcd and kube-apiserver for tests.
package testenv

import (
	"context"
	"os"
	"path/filepath"
	goruntime "runtime"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// waitTimeout bounds every wait. It is long because tests share machines with emulated nodes.
const waitTimeout = 3 * time.Minute

// discardLogs acts once, since parallel tests would race in SetLogger.
var discardLogs = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// Start runs an API server with kubedapl's CRDs until the test ends, and returns an administrator's
// configuration for it.
func Start(t testing.TB) *rest.Config {
	t.Helper()
	return StartWith(t, &envtest.Environment{CRDDirectoryPaths: []string{Path("config", "crd")}})
}

// StartWith is Start for a test that needs webhooks or further users, or brings its own CRDs.
func StartWith(t testing.TB, env *envtest.Environment) *rest.Config {
	t.Helper()
	Binary(t, "etcd")
	Binary(t, "kube-apiserver")
	discardLogs()
	env.UseExistingCluster = new(false)
	env.ControlPlaneStartTimeout, env.ControlPlaneStopTimeout = waitTimeout, waitTimeout
	env.CRDInstallOptions.MaxTime, env.WebhookInstallOptions.MaxTime = waitTimeout, waitTimeout
	env.ErrorIfCRDPathMissing = true
	t.Cleanup(func() {
		if err := env.Stop(); err != nil {
			t.Errorf("stop the API server: %v", err)
		}
	})
	config, err := env.Start()
	if err != nil {
		t.Fatalf("start the API server: %v", err)
	}
	return config
}

// Binary returns the path of a program in $KUBEBUILDER_ASSETS. Without it the test fails.
func Binary(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); dir == "" || err != nil {
		t.Fatalf("this test needs %s: run `make test-fast`, or set KUBEBUILDER_ASSETS (now %q) to a folder that holds it", name, dir)
	}
	return path
}

// Path returns the path of a file given relative to the root of the repository.
func Path(elem ...string) string {
	_, file, _, _ := goruntime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..", filepath.Join(elem...))
}

// Scheme returns a scheme with the built-in kinds and kubedapl's.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1alpha1.AddToScheme(scheme))
	return scheme
}

// Client returns a client without a cache.
func Client(t testing.TB, config *rest.Config) client.Client {
	t.Helper()
	c, err := client.New(config, client.Options{Scheme: Scheme()})
	if err != nil {
		t.Fatalf("make a client: %v", err)
	}
	return c
}

// Eventually calls check until it returns nil. If it never does, the test fails with its last error.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 25*time.Millisecond, waitTimeout, true,
		func(context.Context) (bool, error) {
			last = check()
			return last == nil, nil
		})
	if err != nil {
		t.Fatalf("still failing after %s: %v", waitTimeout, last)
	}
}

// Background calls run, such as a manager's Start, in a goroutine. The returned function cancels it and
// waits for it, as does the end of the test. An error from run fails the test.
func Background(t testing.TB, run func(context.Context) error) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil {
			t.Errorf("background task: %v", err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}
