//go:build lab

package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

// A pod is examples/pod.yaml on a chosen node.
type pod struct {
	ns   namespace
	name string
	node *lab.Guest
}

// podManifest returns examples/pod.yaml with a merge patch applied.
func podManifest(t *testing.T, patch string) string {
	t.Helper()
	asJSON, err := yaml.YAMLToJSON([]byte(patch)) // kubectl takes YAML that opens with a brace for JSON
	if err != nil {
		t.Fatal(err)
	}
	return namespace("default").kubectl(t, "patch", "--local", "--filename=examples/pod.yaml", "--type=merge", "--output=yaml", "--patch="+string(asJSON))
}

func (ns namespace) newPod(t *testing.T, node *lab.Guest, pool, provider string) pod {
	t.Helper()
	p := pod{ns: ns, name: pool + "-" + node.Name, node: node}
	ns.apply(t, podManifest(t, fmt.Sprintf(`
metadata:
  name: %s
  annotations: {kubedapl.io/pool: %s, kubedapl.io/provider: %s}
spec:
  hostNetwork: %t
  nodeSelector: {kubernetes.io/hostname: %s}`, p.name, pool, provider, pool != "soft", node.Name)))
	return p
}

func (ns namespace) awaitPods(t *testing.T) {
	t.Helper()
	ns.kubectl(t, "wait", "--for=condition=Ready", "--timeout="+(waitTimeout-10*time.Second).String(), "pods",
		"--selector="+v1alpha1.LabelRole+"!="+v1alpha1.RoleRunner) // runners come and go
}

func (ns namespace) awaitEvent(t *testing.T, pod, reason string) {
	t.Helper()
	eventually(t, "event "+reason+" on pod "+pod, func(ctx context.Context) error {
		found, err := ns.try(ctx, "", "get", "events", "--output=name", "--field-selector=involvedObject.name="+pod+",reason="+reason)
		if err == nil && strings.TrimSpace(found) == "" {
			err = errors.New("there is none")
		}
		return err
	})
}

// exec runs a command line of plain words in the pod.
func (p pod) exec(t *testing.T, command string) string {
	t.Helper()
	return p.ns.kubectl(t, append([]string{"exec", p.name, "--"}, strings.Fields(command)...)...)
}

// An end is a dapltest program in a pod.
type end struct {
	pod
	program string
}

const (
	ours  = "dapltest"
	stock = "dapltest-stock"
)

// The pods have no privilege and nothing but the generated dat.conf to find their port.
func TestDapltestBetweenAnnotatedPods(t *testing.T) {
	ns := newNamespace(t, privileged)
	pods := map[lab.Rail][3]pod{}
	for _, rail := range rails {
		pods[rail] = [3]pod{
			ns.newPod(t, cluster.Guests[0], rail.Name, "cma"),
			ns.newPod(t, cluster.Guests[1], rail.Name, "cma"),
			ns.newPod(t, cluster.Guests[2], rail.Name, "auto"),
		}
	}
	ns.awaitPods(t)

	for r, rail := range rails {
		cma1, cma2, auto := pods[rail][0], pods[rail][1], pods[rail][2]
		t.Run(rail.Name+"/gets only its port", func(t *testing.T) {
			wantText(t, auto.exec(t, "cat /proc/self/status /etc/dat.conf"),
				"Uid:\t1000\t", "CapEff:\t0000000000000000", "libdaplgo.so.2", "libdaplofa.so.2")
			if nodes := strings.Fields(auto.exec(t, "ls /dev/infiniband")); len(nodes) != 2 {
				t.Errorf("got device nodes %q, want rdma_cm and one uverbs", nodes)
			}
			if conf := cma1.exec(t, "cat /etc/dat.conf"); strings.Contains(conf, "libdaplgo") {
				t.Errorf("provider cma got our library:\n%s", conf)
			}
		})
		t.Run(rail.Name+"/needs no start script", func(t *testing.T) {
			port := rail.Device + ":1\n"
			wantText(t, auto.exec(t, "env"), "KUBEDAPL_PORTS="+port, "NCCL_IB_HCA=="+port, "KUBEDAPL_NETDEVS="+rail.Netdev+"\n")
			wantText(t, auto.exec(t, "dapltest check"), "PASSED", "not granted and closed to this container")
		})
		for i, c := range []struct {
			name           string
			server, client end
		}{
			{"stock to stock", end{cma1, stock}, end{cma2, stock}},
			{"ours to stock", end{cma2, stock}, end{auto, ours}},
			{"stock to ours", end{auto, ours}, end{cma1, stock}},
			{"stock on libdaplgo to stock", end{cma1, stock}, end{auto, stock}},
		} {
			if soak || i%len(rails) == r {
				t.Run(rail.Name+"/"+c.name, func(t *testing.T) { transact(t, c.server, c.client, c.server.node.Addr(rail)) })
			}
		}
	}
}

func TestSoftPodsInRestrictedNamespace(t *testing.T) {
	ns := newNamespace(t, restricted)
	server, client := ns.newPod(t, cluster.Guests[0], "soft", "auto"), ns.newPod(t, cluster.Guests[1], "soft", "auto")
	ns.awaitPods(t)
	address := ns.kubectl(t, "get", "pod", server.name, "--output=jsonpath={.status.podIP}")
	transact(t, end{server, ours}, end{client, stock}, address)
}

// transact runs verified sends, writes and reads. Stock dapltest exits with 0
// after most failures, so the output decides.
func transact(t *testing.T, server, client end, address string) {
	t.Helper()
	server.serve(t)
	out := client.exec(t, client.program+" -T T -D dapl0 -V -i 20 -s "+address+
		" client SR 1024 2 server RW 4096 1 client RR 4096 1 server SR 256 1")
	wantText(t, out, "Total RDMA Read", "Total RDMA Write")
	for _, bad := range []string{"error", "fail", "mismatch"} {
		if strings.Contains(strings.ToLower(out), bad) {
			t.Errorf("the client printed %q:\n%s", bad, out)
		}
	}
	server.awaitLog(t, map[string]string{ours: "^PASSED: client", stock: "Transaction Test Finished"}[server.program])
}

const serverLog = "/dev/shm/server.log"

// serve leaves a dapltest server listening in the pod until the test ends.
func (e end) serve(t *testing.T) {
	t.Helper()
	pid := e.ns.kubectl(t, "exec", e.name, "--", "sh", "-c",
		fmt.Sprintf(": >%[1]s; stdbuf -oL %[2]s -T S -D dapl0 >%[1]s 2>&1 & printf $!", serverLog, e.program))
	t.Cleanup(func() {
		// Nothing in the pod reaps it, so it has ended when it is a zombie without threads.
		script := fmt.Sprintf(`kill -KILL %[1]s; while grep -qs "^State:.[^Z]" /proc/%[1]s/task/*/status; do sleep 0.1; done; cat %[2]s`, pid, serverLog)
		log, err := e.ns.try(context.Background(), "", "exec", e.name, "--", "sh", "-c", script)
		if err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Logf("the server printed:\n%s", log)
		}
	})
	e.awaitLog(t, "Service Point Ready")
}

func (e end) awaitLog(t *testing.T, text string) {
	t.Helper()
	e.ns.kubectl(t, "exec", e.name, "--", "timeout", "90", "sh", "-c", `until grep -q "$0" "$1"; do sleep 0.2; done`, text, serverLog)
}
