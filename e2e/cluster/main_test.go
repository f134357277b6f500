//go:build lab

package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

// waitTimeout bounds each wait. It is far above what one needs, for the sake of busy hosts.
const waitTimeout = 6 * time.Minute

var (
	cluster *lab.Cluster
	// soak is set under the build tag of that name. Without it, the longest tests run only some of their cases.
	soak bool
)

func TestMain(m *testing.M) {
	if err := withChart(context.Background(), m); err != nil {
		log.Fatal(err)
	}
}

func withChart(ctx context.Context, m *testing.M) (err error) {
	connect := lab.StartCluster
	if os.Getenv("LAB_ATTACH") == "1" {
		connect = lab.Attach
	}
	if cluster, err = connect(ctx, os.Stderr); err != nil {
		return err
	}
	defer cluster.Close()
	// Nodes with adapters are mostly GPU nodes.
	if _, err := cluster.Kubectl(ctx, "", "taint", "nodes", "--all", "--overwrite", "nvidia.com/gpu=present:NoSchedule"); err != nil {
		return err
	}
	if out, err := cluster.Command(ctx, "go", "build", "-o", "bin/", "./cmd/kubectl-dapl").CombinedOutput(); err != nil {
		return fmt.Errorf("build kubectl-dapl: %w\n%s", err, out)
	}
	out, err := cluster.Command(ctx, "helm", "upgrade", "--install", "kubedapl", "charts/kubedapl",
		"--namespace=kubedapl", "--create-namespace", "--values=e2e/cluster/values.yaml", "--wait", "--timeout="+waitTimeout.String()).CombinedOutput()
	if err != nil {
		return fmt.Errorf("install the chart: %w\n%s%s", err, out, describe("kubedapl"))
	}
	if err := awaitAllPorts(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, describe("kubedapl"))
	}
	if m.Run() != 0 {
		fmt.Print(describe("kubedapl"))
	}
	return nil
}

// describe returns what a person would look at to learn why a namespace is not well.
func describe(namespace string) string {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var text strings.Builder
	for _, command := range []string{
		"get pods,dapltests --output=wide",
		"events --types=Warning",
		"logs --selector=app.kubernetes.io/name --prefix --tail=40 --ignore-errors",
	} {
		out, _ := cluster.Command(ctx, "kubectl", strings.Fields(command+" --namespace="+namespace)...).CombinedOutput()
		fmt.Fprintf(&text, "$ kubectl %s --namespace=%s\n%s", command, namespace, out)
	}
	return text.String()
}

// get decodes what `kubectl get` prints.
func get[T any](ctx context.Context, args ...string) (object T, err error) {
	out, err := cluster.Kubectl(ctx, "", append([]string{"get", "--output=json"}, args...)...)
	if err != nil {
		return object, err
	}
	err = json.Unmarshal([]byte(out), &object)
	return object, err
}
