package cli

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/bundle"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

const (
	planted = "planted-secret"
	system  = "rdma-system"
)

// fakeKubelet serves the API server's calls for logs and exec. A plugin's pod is named for how it behaves.
type fakeKubelet struct {
	snapshot []byte
	// hanging is sent to when a command has begun that will not end.
	hanging chan struct{}
}

func (k *fakeKubelet) logs(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("namespace") != system || r.PathValue("container") == "sidecar" {
		fmt.Fprintln(w, planted)
	}
	fmt.Fprintf(w, "log of %s, previous=%s: Bearer %s\n", r.PathValue("pod"), r.FormValue("previous"), planted)
}

func (k *fakeKubelet) exec(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{"v4.channel.k8s.io"}); err != nil {
		return
	}
	arrived := make(chan httpstream.Stream, 3)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() { <-replied; arrived <- stream }()
		return nil
	})
	defer conn.Close()
	streams := map[string]httpstream.Stream{}
	for range cap(arrived) {
		select {
		case stream := <-arrived:
			streams[stream.Headers().Get(corev1.StreamType)] = stream
		case <-conn.CloseChan():
			return
		}
	}
	stdout, stderr, status := k.snapshot, "", `{"status": "Success"}`
	switch pod := r.PathValue("pod"); {
	case pod == "plugin-old" || strings.Join(r.URL.Query()["command"], " ") != "dapl-device-plugin snapshot --root=/host":
		stdout, stderr = nil, `Error: unknown command "snapshot" for "dapl-device-plugin"`
	case pod == "plugin-cut":
		stdout = stdout[:len(stdout)/2]
	case pod == "plugin-stuck":
		stderr = "Error: mlx5_3 did not answer in time"
	case pod == "plugin-silent":
		stdout = nil
	}
	if stderr != "" {
		status = `{"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [{"reason": "ExitCode", "message": "1"}]}}`
	}
	_, _ = streams[corev1.StreamTypeStdout].Write(stdout)
	_, _ = io.WriteString(streams[corev1.StreamTypeStderr], stderr)
	if pod := r.PathValue("pod"); pod == "plugin-stuck" || pod == "plugin-silent" {
		k.hanging <- struct{}{}
	} else {
		_, _ = io.WriteString(streams[corev1.StreamTypeError], status)
		for _, stream := range streams {
			_ = stream.Close()
		}
	}
	<-conn.CloseChan()
}

// installation is a cluster with the chart's objects, each with a secret wherever one could be.
type installation struct {
	*fixture

	kubelet *fakeKubelet
	port    int32
}

func plantedMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, Labels: map[string]string{"key": planted},
		Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: planted},
	}
}

func newInstallation(t *testing.T) *installation {
	snapshot, err := sysfs.TakeSnapshot(t.Context(), sysfstest.New(t).Root, time.Minute)
	must(t, err)
	var packed bytes.Buffer
	must(t, snapshot.Write(&packed))
	kubelet, mux := &fakeKubelet{packed.Bytes(), make(chan struct{}, 16)}, http.NewServeMux()
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", kubelet.logs)
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", kubelet.exec)
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)

	w := &installation{newFixture(t), kubelet, int32(server.Listener.Addr().(*net.TCPAddr).Port)}
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: system}},
		&corev1.Secret{ObjectMeta: plantedMeta(system, "kubedapl-webhook"), StringData: map[string]string{"tls.key": planted}},
		&corev1.ConfigMap{ObjectMeta: plantedMeta(system, pluginName), Data: map[string]string{"config.json": `{"pools": []}`, "other": planted}},
		&v1alpha1.RDMAPool{ObjectMeta: plantedMeta("", "ib")},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: pluginName}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: pluginName},
			Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: pluginName, Namespace: system}},
		},
	} {
		must(t, w.Create(t.Context(), object))
	}
	return w
}

func healthyNode(name, model string) v1alpha1.RDMANode {
	return v1alpha1.RDMANode{ObjectMeta: plantedMeta("", name), Status: v1alpha1.RDMANodeStatus{
		HeartbeatTime: new(metav1.Now()),
		Ports:         []v1alpha1.Port{{Device: "mlx5_0", Port: 1, Transport: v1alpha1.TransportIB, Pool: "ib", State: "ACTIVE", Healthy: true, Model: model}},
	}}
}

func (w *installation) addNode(t *testing.T, name string) {
	node := &corev1.Node{ObjectMeta: plantedMeta("", name), Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: w.port}},
		NodeInfo:        corev1.NodeSystemInfo{KernelVersion: "6.8.0", MachineID: planted},
	}}
	if name == "off" {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	}
	rdma := healthyNode(name, "MT_1")
	status := rdma.Status
	must(t, w.Create(t.Context(), node))
	must(t, w.Create(t.Context(), &rdma))
	rdma.Status = status
	must(t, w.Status().Update(t.Context(), &rdma))
	w.addPod(t, system, "plugin-"+name, componentPlugin, name, 0)
}

func (w *installation) addPod(t *testing.T, namespace, name, component, node string, restarts int32) {
	pod := &corev1.Pod{ObjectMeta: plantedMeta(namespace, name), Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{
		{Name: "sidecar", Image: "mesh"},
		{Name: component, Image: "kubedapl", Args: []string{planted}, Env: []corev1.EnvVar{{Name: "PASSWORD", Value: planted}}},
	}}}
	pod.Labels["app.kubernetes.io/name"], pod.Labels[componentLabel] = "kubedapl", component
	must(t, w.Create(t.Context(), pod))
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: component, RestartCount: restarts, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	must(t, w.Status().Update(t.Context(), pod))
}

func (w *installation) addTest(t *testing.T, namespace, name, dead string) {
	test := &v1alpha1.DaplTest{ObjectMeta: plantedMeta(namespace, name)}
	test.Spec.Runner.Annotations = map[string]string{"vault": planted}
	must(t, w.Create(t.Context(), test))
	test.Status = v1alpha1.DaplTestStatus{Phase: v1alpha1.PhaseFailed, Planned: w.record(t, test, dead)}
	must(t, w.Status().Update(t.Context(), test))
}

// unzip returns a bundle's parts, and fails if one has a planted secret.
func unzip(t *testing.T, file string) map[string]string {
	t.Helper()
	archive, err := zip.OpenReader(file)
	must(t, err)
	defer archive.Close()
	parts := map[string]string{}
	for _, part := range archive.File {
		from, err := part.Open()
		must(t, err)
		text, err := io.ReadAll(from)
		must(t, err)
		if bytes.Contains(text, []byte(planted)) {
			t.Errorf("%s has a secret:\n%s", part.Name, text)
		}
		parts[strings.TrimPrefix(part.Name, "kubedapl-bundle/")] = string(text)
	}
	return parts
}

func TestBundle(t *testing.T) {
	w := newInstallation(t)
	for _, name := range []string{"a", "b", "cut", "off", "old", "silent", "stuck"} {
		w.addNode(t, name)
	}
	w.addPod(t, system, "operator-1", componentOperator, "b", 1)
	w.addPod(t, system, "monitor-a", componentMonitor, "a", 0)
	w.addPod(t, "default", "impostor", componentPlugin, "a", 0)
	w.addTest(t, system, "nightly", "none")
	w.addTest(t, "default", "broken", "c")
	w.addTest(t, "kube-public", "tenant", "none")
	newFile := func() string { return filepath.Join(t.TempDir(), "bundle.zip") }

	t.Run("whole", func(t *testing.T) {
		file := newFile()
		w.dapl(t, "bundle", "-f", file).want(exitWell, "COMPLETE: wrote "+file, "for 1 node and 2 tests.", "Collecting from 1 of 7 nodes.")
		parts := unzip(t, file)
		if diff := cmp.Diff([]string{
			"bundle.json", "device-plugin-config.json",
			"nodes/a/monitor-a.log", "nodes/a/node.json", "nodes/a/plugin-a.log", "nodes/a/sysfs.tar.gz",
			"operator/operator-1.log", "operator/operator-1.previous.log", "pods.json", "rdmanodes.json", "rdmapools.json",
			"tests/default/broken/dapltest.json", "tests/default/broken/report.json",
			"tests/rdma-system/nightly/dapltest.json", "tests/rdma-system/nightly/report.json",
		}, slices.Sorted(maps.Keys(parts))); diff != "" {
			t.Errorf("parts (-want +got):\n%s", diff)
		}
		for part, want := range map[string]string{
			"nodes/a/sysfs.tar.gz": string(w.kubelet.snapshot), "nodes/a/node.json": "6.8.0", "rdmanodes.json": `"name": "stuck"`,
			"operator/operator-1.previous.log": "previous=true: Bearer REDACTED", "device-plugin-config.json": `{"pools": []}`,
		} {
			if !strings.Contains(parts[part], want) {
				t.Errorf("%s lacks %q: %q", part, want, parts[part])
			}
		}
		w.dapl(t, "bundle", "-f", file).want(exitError, "error: "+file+" exists")

		start(t, "", "report", "-f", file).want(exitTrouble, "FAILED: Port c mlx5_0:1 fails", "DaplTest broken")
		start(t, "", "report", "-f", file, "nightly").want(exitWell, "PASSED: 51 of 51")
		start(t, "", "report", "-f", file, "default/broken", "--since", "nightly").want(exitTrouble, "WORSE")
		start(t, "", "report", "-f", file, "tenant").want(exitError, "error:", "no test tenant; choose one of default/broken, rdma-system/nightly")
		start(t, "PK\x03\x04", "report", "-f", "-").want(exitError, "error: read -: a bundle cannot be read from a pipe")
	})

	t.Run("nodes that fail", func(t *testing.T) {
		file := newFile()
		w.dapl(t, "bundle", "--all", "--tests=0", "--request-timeout=8s", "-f", file).want(exitTrouble, "INCOMPLETE:", "for 7 nodes and 0 tests; 5 parts",
			"nodes/off/sysfs.tar.gz: the node's kubelet has stopped",
			"nodes/cut/sysfs.tar.gz: check the snapshot", "plugin-old: unknown command", "plugin-silent: no answer within 8s", "plugin-stuck: mlx5_3 did not answer")
		parts := unzip(t, file)
		for node, want := range map[string]bool{"b": true, "stuck": true, "cut": false, "old": false, "silent": false} {
			if _, got := parts[bundle.SnapshotPart(node)]; got != want || parts[path.Join("nodes", node, "plugin-"+node+".log")] == "" {
				t.Errorf("node %s has a snapshot: %t, or lacks its log", node, got)
			}
		}
		if !strings.Contains(parts["bundle.json"], "plugin-old: unknown command") {
			t.Errorf("the manifest does not say what is missing:\n%s", parts["bundle.json"])
		}
		w.dapl(t, "bundle", "silent", "--tests=0", "--timeout=5s", "-f", newFile()).want(exitTrouble, "INCOMPLETE:", "sysfs.tar.gz: time ran out")
	})

	t.Run("no rights", func(t *testing.T) {
		w.dapl(t, "bundle", "--as=nobody", "-f", newFile()).want(exitTrouble, "INCOMPLETE:", "rdmanodes.json: list RDMANodes:", "forbidden", "give that with -n")
	})

	t.Run("no file is left", func(t *testing.T) {
		file := newFile()
		w.dapl(t, "bundle", "z", "-f", file).want(exitError, "error: found neither the ports nor the device plugin of node z")
		w.dapl(t, "bundle", "a", "--all", "-f", file).want(exitError, "error: give either")
		closed := httptest.NewServer(nil)
		closed.Close()
		w.dapl(t, "bundle", "--server", closed.URL, "-f", file).want(exitError, "error: connect to")

		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		for len(w.kubelet.hanging) > 0 {
			<-w.kubelet.hanging
		}
		go func() { <-w.kubelet.hanging; interrupt() }()
		var out transcript
		status := Main(ctx, []string{"bundle", "silent", "-f", file, "--kubeconfig", w.kubeconfig}, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
		if left, _ := os.ReadDir(filepath.Dir(file)); status != exitError || len(left) > 0 {
			t.Errorf("got status %d, files %v and %s", status, left, &out)
		}
	})

	t.Run("more nodes than a page", func(t *testing.T) {
		for i := range objectsPerPage {
			must(t, w.Create(t.Context(), &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("worker-", i)}}))
		}
		file := newFile()
		w.dapl(t, "bundle", "b", "--tests=0", "-f", file).want(exitWell, "COMPLETE:", "1 of 257 nodes")
		if ports := strings.Count(unzip(t, file)["rdmanodes.json"], `"mlx5_0"`); ports != 7 {
			t.Errorf("got %d ports, of 7: the pages are mixed", ports)
		}
	})
}

func TestTheDefaultChoiceOfNodes(t *testing.T) {
	var nodes []v1alpha1.RDMANode
	for i := range 900 {
		node := healthyNode(fmt.Sprintf("n%03d", i), fmt.Sprint("MT_", i/300))
		switch {
		case i == 899:
			node.Status.Ports[0].Healthy = false
		case i >= 700:
			node.Status.HeartbeatTime = &metav1.Time{Time: time.Now().Add(-time.Hour)}
		case i < 300:
			node.Status.Ports[0].Warnings = []v1alpha1.PortWarning{{Reason: v1alpha1.WarningNoGPUDirect}}
		}
		nodes = append(nodes, node)
	}
	chosen, err := bundleRequest{}.choose(candidates(nodes, []podFacts{{Component: componentPlugin, Node: "crashing"}}, time.Now()))
	must(t, err)
	want := []string{"n899", "crashing"}
	for i := range maxTroubledNodes - len(want) {
		want = append(want, fmt.Sprint("n", 700+i))
	}
	var got []string
	for _, node := range chosen {
		got = append(got, node.Name)
	}
	if diff := cmp.Diff(append(want, "n000", "n300", "n600"), got); diff != "" {
		t.Errorf("nodes (-want +got):\n%s", diff)
	}
}
