//go:build lab

package cluster

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

// Pod Security levels. Host networking, which rxe and siw need, takes the first.
const (
	privileged = "privileged"
	restricted = "restricted"
)

// A namespace belongs to one test, and is deleted when that ends.
type namespace string

func newNamespace(t *testing.T, level string) namespace {
	t.Helper()
	ns := namespace("test-" + strings.ToLower(rand.Text()[:8]))
	ns.kubectl(t, "create", "namespace", string(ns))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(describe(string(ns)))
		}
		ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
		defer cancel()
		// Deleting the tests first frees their nodes for the next at once.
		for _, what := range []string{"dapltestschedules,dapltests --all", "namespace " + string(ns)} {
			if _, err := ns.try(ctx, "", strings.Fields("delete --wait=false "+what)...); err != nil {
				t.Error(err)
			}
		}
	})
	ns.kubectl(t, "label", "namespace", string(ns), "pod-security.kubernetes.io/enforce="+level)
	eventually(t, "the default service account", func(ctx context.Context) error {
		_, err := ns.try(ctx, "", "get", "serviceaccount", "default")
		return err
	})
	return ns
}

func (ns namespace) flag() string { return "--namespace=" + string(ns) }

// try runs kubectl in the namespace.
func (ns namespace) try(ctx context.Context, stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	return cluster.Kubectl(ctx, stdin, append([]string{ns.flag()}, args...)...)
}

// kubectl is try for commands that must succeed.
func (ns namespace) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := ns.try(t.Context(), "", args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (ns namespace) apply(t *testing.T, manifest string) {
	t.Helper()
	if _, err := ns.try(t.Context(), manifest, "apply", "--filename=-"); err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, try func(context.Context) error) {
	t.Helper()
	if err := lab.Poll(t.Context(), waitTimeout, what, try); err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}

// system is where the chart is installed.
const system = namespace("kubedapl")
