package fakenode

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// The labels of the nodes that AddNodes makes.
const (
	LabelName   = "name"
	LabelPrefix = "prefix"
)

// Ports returns healthy ports of 100 Gb/s in their transport's pool.
func Ports(transport v1alpha1.Transport, rails int32) []v1alpha1.Port {
	var ports []v1alpha1.Port
	for rail := range rails {
		ports = append(ports, v1alpha1.Port{
			Device: fmt.Sprint("mlx5_", rail), Port: 1, Slot: fmt.Sprintf("0000:%02x:00.0-p1", 0x18+rail), Rail: rail, Netdev: fmt.Sprint("eth", rail),
			Transport: transport, Pool: string(transport), BitsPerSecond: 100e9, State: v1alpha1.PortStateActive, Healthy: true,
		})
	}
	return ports
}

// Status returns that of a node with these ports, whose device plugin never misses a heartbeat.
func Status(ports []v1alpha1.Port) v1alpha1.RDMANodeStatus {
	return v1alpha1.RDMANodeStatus{Ports: slices.Clone(ports), HeartbeatTime: new(metav1.NewTime(time.Now().AddDate(100, 0, 0)))}
}

// ReadyNode returns a node on which a runner may start.
func ReadyNode(name string) corev1.Node {
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{LabelName: name}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// AddNodes creates Nodes and RDMANodes with these ports, named prefix1 to prefixN, and returns the names.
func AddNodes(t testing.TB, api client.Client, prefix string, count int, ports []v1alpha1.Port) []string {
	t.Helper()
	names := make([]string, count)
	writes, ctx := errgroup.WithContext(t.Context())
	writes.SetLimit(parallelWrites)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i+1)
		node := ReadyNode(names[i])
		node.Labels[LabelPrefix] = prefix
		writes.Go(func() error { return addNode(ctx, api, &node, ports) })
	}
	if err := writes.Wait(); err != nil {
		t.Fatalf("add nodes: %v", err)
	}
	return names
}

func addNode(ctx context.Context, api client.Client, node *corev1.Node, ports []v1alpha1.Port) error {
	if err := api.Create(ctx, node); err != nil {
		return err
	}
	node.Spec.Taints = nil // admission adds not-ready, and no node controller runs here
	if err := api.Update(ctx, node); err != nil {
		return err
	}
	rdma := &v1alpha1.RDMANode{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
	if err := api.Create(ctx, rdma); err != nil {
		return err
	}
	rdma.Status = Status(ports)
	return api.Status().Update(ctx, rdma)
}
