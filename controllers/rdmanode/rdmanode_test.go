package rdmanode

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWithAnAPIServer(t *testing.T) {
	cluster := testenv.Start(t)
	mgr, err := manager.New(cluster, manager.Options{
		Scheme: testenv.Scheme(), Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must(t, err)
	must(t, Setup(mgr))
	testenv.Background(t, mgr.Start)
	api := testenv.Client(t, cluster)
	t.Run("a quarantine outlives its Node and its device's name", func(t *testing.T) { testQuarantine(t, api) })
	t.Run("a slot is unused until it comes up on some node", func(t *testing.T) { testUnused(t, api) })
	t.Run("a node is told of a port that similar nodes have", func(t *testing.T) { testExpected(t, api) })
}

func testExpected(t *testing.T, api client.Client) {
	ports := fakenode.Ports(v1alpha1.TransportRoCE, 4)
	for i := range ports {
		ports[i].Model = "MT_838"
	}
	fakenode.AddNodes(t, api, "whole", 2, ports)
	name := fakenode.AddNodes(t, api, "short", 1, ports[1:])[0]
	testenv.Eventually(t, func() error {
		var node v1alpha1.RDMANode
		err := api.Get(t.Context(), client.ObjectKey{Name: name}, &node)
		if got := node.Spec.ExpectedPorts; err == nil && (len(got) != 1 || got[0].Slot != ports[0].Slot) {
			err = fmt.Errorf("the node is to expect %+v", got)
		}
		return err
	})
}

func testUnused(t *testing.T, api client.Client) {
	nodes := []*v1alpha1.RDMANode{{ObjectMeta: metav1.ObjectMeta{Name: "b"}}, {ObjectMeta: metav1.ObjectMeta{Name: "c"}}}
	publish := func(node *v1alpha1.RDMANode, neverUp bool) {
		before := node.DeepCopy()
		node.Status.Ports = []v1alpha1.Port{{Transport: "ib", Pool: "ib", Slot: "first"}, {Transport: "ib", Pool: "ib", Slot: "second", NeverUp: neverUp}}
		must(t, api.Status().Patch(t.Context(), node, client.MergeFrom(before)))
	}
	await := func(want string) {
		t.Helper()
		for _, node := range nodes {
			testenv.Eventually(t, func() error {
				var now v1alpha1.RDMANode
				err := api.Get(t.Context(), client.ObjectKeyFromObject(node), &now)
				if got := fmt.Sprint(now.Spec.UnusedSlots); err == nil && got != want {
					err = fmt.Errorf("%s has %s, want %s", node.Name, got, want)
				}
				return err
			})
		}
	}
	for _, node := range nodes {
		must(t, api.Create(t.Context(), node))
		publish(node, true)
	}
	await("[second]")
	publish(nodes[0], false)
	await("[]")
}

func testQuarantine(t *testing.T, api client.Client) {
	ctx := t.Context()
	join := func() *corev1.Node {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
		must(t, api.Create(ctx, node))
		return node
	}
	node := join()
	rdma := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{
		Name: "a", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: "a", UID: node.UID}},
	}}
	must(t, api.Create(ctx, rdma))
	merge := func(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
	quarantine := func(list string) { must(t, api.Patch(ctx, rdma, merge(`{"spec": {"quarantine": `+list+`}}`))) }
	await := func(want string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			var now v1alpha1.RDMANode
			err := api.Get(ctx, client.ObjectKeyFromObject(rdma), &now)
			var got []string
			for _, owner := range now.OwnerReferences {
				got = append(got, string(owner.UID))
			}
			for _, entry := range now.Spec.Quarantine {
				got = append(got, entry.Device+"@"+entry.Slot)
			}
			if err == nil && fmt.Sprint(got) != want {
				err = fmt.Errorf("got %v, want %s", got, want)
			}
			return err
		})
	}

	t.Log("entries as release 0.1.0 stored them get their slots once its plugin is replaced")
	const entries = `[{"device": "mlx5_0", "port": 1, "reason": "bent pin"}, {"device": "typo", "port": 1, "reason": "?"}]`
	must(t, api.Status().Patch(ctx, rdma, merge(`{"status": {"ports": [{"device": "mlx5_0", "port": 1, "slot": "0000:18:00.0-p1",
		"transport": "ib", "state": "ACTIVE", "pool": "ib", "rail": 0, "healthy": true}]}}`)))
	quarantine(entries)
	await("[mlx5_0@ typo@]")
	must(t, api.Status().Patch(ctx, rdma, merge(`{"status": {"heartbeatTime": "2026-01-01T00:00:00Z"}}`)))
	await("[mlx5_0@0000:18:00.0-p1 typo@]")

	t.Log("released, it belongs to the Node that has joined since")
	must(t, api.Delete(ctx, node))
	node = join()
	quarantine("null")
	await("[" + string(node.UID) + "]")

	t.Log("released with no Node, it goes")
	quarantine(entries)
	await("[mlx5_0@0000:18:00.0-p1 typo@]")
	must(t, api.Delete(ctx, node))
	quarantine("null")
	testenv.Eventually(t, func() error {
		if err := api.Get(ctx, client.ObjectKeyFromObject(rdma), rdma); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the RDMANode is still there"), err)
		}
		return nil
	})
}
