package deviceplugin

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/testing/kubelettest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestGrantsOnANodeWithManyPods(t *testing.T) {
	t.Parallel()
	config := testenv.Start(t)
	api := testenv.Client(t, config)
	must(t, api.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-a"}}))
	must(t, api.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "jobs"}}))
	kubelet := kubelettest.New(t)
	var pods []kubelettest.HeldDevice
	addPods := func(count int) {
		for range count {
			i := len(pods)
			pods = append(pods, holding(fmt.Sprint("pod-", i), fmt.Sprint("uid-", i), "kubedapl.io/ib", fmt.Sprint("0000:af:00.0-p1/", i)))
		}
		kubelet.SetPods(pods...)
	}
	awaitList := func(withUID bool) {
		t.Helper()
		testenv.Eventually(t, func() error {
			node := &v1alpha1.RDMANode{}
			if err := api.Get(t.Context(), client.ObjectKey{Name: "node-a"}, node); err != nil {
				return err
			}
			return differs(len(pods), len(slices.DeleteFunc(node.Status.Grants, func(g v1alpha1.Grant) bool { return (g.PodUID != "") != withUID })))
		})
	}
	addPods(12)
	startPlugin(t, config, twoRails(t), kubelet)
	awaitList(true)

	t.Log("a pod that comes soon after a write of the list gets an RDMAGrant, and the list follows")
	testenv.Eventually(t, func() error {
		var ahead v1alpha1.RDMAGrantList
		if err := api.List(t.Context(), &ahead); err != nil {
			return err
		}
		if len(ahead.Items) == 0 {
			addPods(1)
			return fmt.Errorf("no RDMAGrant for %d pods", len(pods))
		}
		return differs("mlx5_1", ahead.Items[0].Grant.Ports[0].Device)
	})
	awaitList(true)

	t.Log("the kubelet's checkpoint changes its format")
	must(t, os.WriteFile(filepath.Join(kubelet.Dir, "device-plugins", checkpointFile), []byte("version: 2"), 0o600))
	awaitList(false)
}
