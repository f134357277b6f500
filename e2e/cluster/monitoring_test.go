//go:build lab && soak

package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/e2e/sim"
)

// background runs cmd, whose context must be t's, until the test ends.
func background(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
}

// A prometheus is the address of one that has the chart's rules, and scrapes the release's pods through the API server.
type prometheus string

func startPrometheus(t *testing.T) prometheus {
	t.Helper()
	bin, err := lab.PrometheusBin(t.Context(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	pods, err := get[corev1.PodList](t.Context(), "pods", "--namespace=kubedapl", "--selector=app.kubernetes.io/component in (operator, device-plugin)")
	if err != nil {
		t.Fatal(err)
	}
	proxy, address, dir := sim.FreeAddress(t), sim.FreeAddress(t).String(), t.TempDir()
	background(t, cluster.Command(t.Context(), "kubectl", "proxy", fmt.Sprint("--port=", proxy.Port())))
	config := fmt.Appendf(nil, "global: {scrape_interval: 5s, evaluation_interval: 5s}\nrule_files: [%q]\nscrape_configs:\n",
		filepath.Join(cluster.Checkout, "charts/kubedapl/alerts.yaml"))
	for _, pod := range pods.Items {
		ports := pod.Spec.Containers[0].Ports
		port := ports[max(0, slices.IndexFunc(ports, func(p corev1.ContainerPort) bool { return p.Name == "metrics" }))]
		config = fmt.Appendf(config, "- {job_name: %s, metrics_path: '/api/v1/namespaces/kubedapl/pods/%[1]s:%d/proxy/metrics', static_configs: [{targets: ['%s']}]}\n",
			pod.Name, port.ContainerPort, proxy)
	}
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), config, 0o600); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), filepath.Join(bin, "prometheus"), "--config.file="+filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address, "--log.level=error")
	server.Stderr = os.Stderr
	background(t, server)
	return prometheus(address)
}

// series returns how many a query gives.
func (p prometheus) series(ctx context.Context, query string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(p)+"/api/v1/query?query="+url.QueryEscape(query), nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []json.RawMessage }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return 0, err
	}
	if answer.Error != "" {
		return 0, lab.Permanent(fmt.Errorf("%s: %s", query, answer.Error))
	}
	return len(answer.Data.Result), nil
}

func (p prometheus) await(t *testing.T, query string, some bool) {
	t.Helper()
	eventually(t, "Prometheus to answer "+query, func(ctx context.Context) error {
		count, err := p.series(ctx, query)
		if err == nil && (count > 0) != some {
			err = fmt.Errorf("it gives %d series", count)
		}
		return err
	})
}

func TestPrometheusAnswersTheDashboard(t *testing.T) {
	p, ns, node := startPrometheus(t), newNamespace(t, privileged), cluster.Guests[0]
	server, client := ns.newPod(t, node, "roce", "auto"), ns.newPod(t, cluster.Guests[1], "roce", "auto")
	ns.awaitPods(t)
	p.await(t, "kubedapl_port_driver_counter_total", true)
	transact(t, end{server, ours}, end{client, ours}, node.Addr(lab.RoCE))
	quarantine(t, node)

	p.await(t, `ALERTS{alertname="RDMAPortUnhealthyInUse", node="node1"}`, true)
	p.await(t, `kubedapl_node_plugin_stale{node="node1"} == 0`, true)
	p.await(t, `ALERTS{alertname=~"Kubedapl.*Absent"}`, false)

	// The lab's links are all of one rate, and rxe and siw lack InfiniBand's standard counters. Those queries need only be valid.
	p.queryDashboard(t, func(query string) bool {
		return !strings.Contains(query, "quantile") && !strings.Contains(query, "_monitor_") &&
			(!strings.Contains(query, "_total") || strings.Contains(query, "driver_counter"))
	})
}

// queryDashboard runs all of the dashboard's queries, and waits for the wanted ones to give series.
func (p prometheus) queryDashboard(t *testing.T, wanted func(query string) bool) {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	text, err := os.ReadFile(filepath.Join(cluster.Checkout, "charts/kubedapl/dashboard.json"))
	if err == nil {
		err = json.Unmarshal(text, &dashboard)
	}
	if err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("read the dashboard: %v", err)
	}
	variables := strings.NewReplacer("$pool", ".*", "$node", ".*", "$counter", ".*", "$__rate_interval", "10m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := variables.Replace(target.Expr)
			if wanted(query) {
				p.await(t, query, true)
			}
			count, err := p.series(t.Context(), query)
			if err != nil {
				t.Error(err)
			}
			t.Logf("%s: %d series", panel.Title, count)
		}
	}
}

// quarantine keeps the node's RoCE port from new pods until the test ends.
func quarantine(t *testing.T, node *lab.Guest) {
	t.Helper()
	set := func(ctx context.Context, ports string) error {
		if _, err := cluster.Kubectl(ctx, "", "patch", "rdmanode", node.Name, "--type=merge", `--patch={"spec": {"quarantine": `+ports+`}}`); err != nil {
			return err
		}
		return awaitPort(ctx, node, lab.RoCE, ports == "null")
	}
	undo(t, func(ctx context.Context) error { return set(ctx, "null") })
	if err := set(t.Context(), `[{"device": "`+lab.RoCE.Device+`", "port": 1, "reason": "frayed cable"}]`); err != nil {
		t.Fatal(err)
	}
}
