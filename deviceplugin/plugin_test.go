package deviceplugin

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/kubelettest"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holding(pod, uid, resource, id string) kubelettest.HeldDevice {
	return kubelettest.HeldDevice{Pod: pod, UID: uid, Resource: resource, ID: id}
}

func differs[T any](want, got T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return errors.New("(-want +got):\n" + diff)
	}
	return nil
}

func adapter(name, slot string) sysfstest.Device {
	return sysfstest.Device{Name: name, Parent: slot, Ports: []sysfstest.Files{sysfstest.IB()}}
}

func twoRails(t *testing.T) *sysfstest.Tree {
	t.Helper()
	return sysfstest.New(t, adapter("mlx5_0", "0000:3b:00.0"), adapter("mlx5_1", "0000:af:00.0"))
}

func startPlugin(t *testing.T, api *rest.Config, tree *sysfstest.Tree, kubelet *kubelettest.Kubelet) (*Plugin, func()) {
	t.Helper()
	plugin, err := New(Config{NodeName: "node-a", Root: tree.Root, KubeletDir: kubelet.Dir, API: api})
	must(t, err)
	return plugin, testenv.Background(t, plugin.Run)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

var heartbeatPatch = regexp.MustCompile(`"status":\{"heartbeatTime":"[^"]*"\}`)

func isHeartbeat(req *http.Request) bool {
	body, err := req.GetBody()
	if err != nil {
		return false
	}
	patch, _ := io.ReadAll(body)
	return heartbeatPatch.Match(patch)
}

func apiAway() *rest.Config {
	return &rest.Config{Host: "http://127.0.0.1", Transport: roundTripper(func(*http.Request) (*http.Response, error) {
		return nil, errors.New("the API server is away")
	})}
}

func TestTheKubeletIsServedWithoutAnAPIServer(t *testing.T) {
	t.Parallel()
	tree, kubelet := sysfstest.New(t), kubelettest.New(t)
	plugin, _ := startPlugin(t, apiAway(), tree, kubelet)
	kubelet.AwaitHealthy(map[string]int{"probe": 1, "soft": 1, "soft-all": 1})
	await := func(one, all int) {
		t.Helper()
		kubelet.AwaitHealthy(map[string]int{"probe": 1, "soft": 1, "soft-all": 1, "ib": one, "ib-x2": one / 2, "ib-all": all})
	}

	t.Log("the driver loads late")
	tree.Add(adapter("mlx5_0", "0000:3b:00.0"))
	tree.Add(adapter("mlx5_1", "0000:af:00.0"))
	await(2, 1)

	t.Log("ports fail and recover")
	tree.SetState("mlx5_0", 1, "1: DOWN")
	await(1, 0)
	tree.Remove("dev/infiniband/uverbs1")
	await(0, 0)
	tree.SetState("mlx5_0", 1, "4: ACTIVE")
	tree.Write("dev/infiniband/uverbs1", "")
	await(2, 1)

	t.Log("the kubelet restarts")
	for range 5 {
		kubelet.Stop()
		kubelet.Start()
		await(2, 1)
	}

	t.Log("the driver unloads")
	tree.Remove("sys/class/infiniband")
	await(0, 0)
	if plugin.Ready() == nil {
		t.Error("ready, though no RDMANode is published")
	}
}

func TestRDMANodeFollowsTheNode(t *testing.T) {
	t.Parallel()
	config := testenv.Start(t)
	api := testenv.Client(t, config)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-a"}}
	must(t, api.Create(t.Context(), node))

	var writes atomic.Int64
	counted := rest.CopyConfig(config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.Method != http.MethodGet && !strings.Contains(req.URL.Path, "/events") && !isHeartbeat(req) {
				writes.Add(1)
			}
			return next.RoundTrip(req)
		})
	})
	published := &v1alpha1.RDMANode{}
	await := func(want ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			*published = v1alpha1.RDMANode{}
			if err := api.Get(t.Context(), client.ObjectKey{Name: node.Name}, published); err != nil {
				return err
			}
			got := []string{published.Status.Summary}
			for _, g := range published.Status.Grants {
				got = append(got, fmt.Sprintf("%s/%s/%s %s %s %v", g.Namespace, g.Pod, g.Container, g.PodUID, g.Resource, g.Ports))
			}
			return differs(want, got)
		})
	}

	tree, kubelet := twoRails(t), kubelettest.New(t)
	plugin, stop := startPlugin(t, counted, tree, kubelet)
	testenv.Eventually(t, plugin.Ready)
	await("ib 2/2, soft 1/1")
	must(t, differs([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}, published.OwnerReferences))

	t.Log("grants appear, but not another plugin's")
	all := holding("a", "uid-a", "kubedapl.io/ib-all", "all/3")
	const allGrant = "jobs/a/main uid-a kubedapl.io/ib-all [{node-a mlx5_0 1 0000:3b:00.0-p1} {node-a mlx5_1 1 0000:af:00.0-p1}]"
	kubelet.SetPods(all, holding("b", "uid-b1", "kubedapl.io/ib", "0000:af:00.0-p1/0"), holding("c", "uid-c", "example.com/gpu", "0"))
	await("ib 2/2, soft 1/1", allGrant, "jobs/b/main uid-b1 kubedapl.io/ib [{node-a mlx5_1 1 0000:af:00.0-p1}]")

	t.Log("a pod is replaced under its name, and a link fails")
	pods := []kubelettest.HeldDevice{all, holding("b", "uid-b2", "kubedapl.io/ib", "0000:3b:00.0-p1/0")}
	kubelet.SetPods(pods...)
	tree.SetState("mlx5_1", 1, "2: INIT")
	settled := []string{"ib 1/2, soft 1/1", allGrant, "jobs/b/main uid-b2 kubedapl.io/ib [{node-a mlx5_0 1 0000:3b:00.0-p1}]"}
	await(settled...)

	t.Log("a quarantine comes and goes, with events, and the operator's last test stays")
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	must(t, api.Status().Patch(t.Context(), published, merge(`{"status": {"lastTest": {"namespace": "a", "name": "b", "phase": "Failed", "time": "2026-01-01T00:00:00Z"}}}`)))
	must(t, api.Patch(t.Context(), published, merge(`{"spec": {"quarantine": [{"device": "mlx5_0", "port": 1, "reason": "bent pin"}, {"device": "typo", "port": 1, "reason": "?"}]}}`)))
	await(append([]string{"ib 0/2, soft 1/1"}, settled[1:]...)...)
	kubelet.AwaitHealthy(map[string]int{"probe": 1, "soft": 1, "soft-all": 1, "ib": 0, "ib-x2": 0, "ib-all": 0})
	if c := meta.FindStatusCondition(published.Status.Conditions, v1alpha1.ConditionSelectorsMatch); c == nil || !strings.Contains(c.Message, "quarantine of typo port 1") {
		t.Errorf("the entry that matches nothing gave %v", c)
	}
	must(t, api.Patch(t.Context(), published, merge(`{"spec": null}`)))
	await(settled...)
	must(t, differs(true, published.Status.LastTest != nil))
	testenv.Eventually(t, func() error {
		var events corev1.EventList
		var got []string
		err := api.List(t.Context(), &events)
		for _, e := range events.Items {
			if strings.HasPrefix(e.Message, "mlx5_0") && e.InvolvedObject.UID == published.UID {
				got = append(got, e.Reason+": "+e.Message)
			}
		}
		return errors.Join(err, differs([]string{
			"PortUnhealthy: mlx5_0 port 1 (pool ib) is kept from new pods: quarantined: bent pin",
			"PortHealthy: mlx5_0 port 1 (pool ib) is offered again",
		}, got))
	})

	t.Log("a deleted RDMANode returns")
	must(t, api.Delete(t.Context(), published))
	await(settled...)

	t.Log("a restart while the kubelet is away writes only heartbeats, as an idle plugin does")
	stop()
	kubelet.Stop()
	before := writes.Load()
	plugin, _ = startPlugin(t, counted, tree, kubelet)
	testenv.Eventually(t, func() error { return differs(true, plugin.published.Load()) })
	kubelet.Start()
	testenv.Eventually(t, plugin.Ready)
	kubelet.SetPods(pods...)
	kubelet.AwaitLists(6)
	must(t, differs(before, writes.Load()))

	t.Log("the last grant goes")
	kubelet.SetPods()
	await("ib 1/2, soft 1/1")
}
