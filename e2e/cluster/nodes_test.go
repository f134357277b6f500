//go:build lab

package cluster

import (
	"context"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
)

var rails = []lab.Rail{lab.RoCE, lab.IWARP}

// Scripts that bring back a link and, if it has gone, its device.
var addRoCE, addIWARP = addDevice(lab.RoCE, "rxe"), addDevice(lab.IWARP, "siw")

func addDevice(rail lab.Rail, driver string) string {
	return fmt.Sprintf(`ip link set %[1]s up
		[ -e /sys/class/infiniband/%[2]s ] || rdma link add %[2]s type %[3]s netdev %[1]s
		chmod 0666 /dev/infiniband/*`, rail.Netdev, rail.Device, driver)
}

func TestNodesOfferTheirPorts(t *testing.T) {
	for _, g := range cluster.Guests {
		for _, rail := range rails {
			port, err := getPort(t.Context(), g, rail)
			if err != nil {
				t.Fatal(err)
			}
			if port.Pool != rail.Name || string(port.Transport) != rail.Name || port.Netdev != rail.Netdev {
				t.Errorf("%s: got %+v, want pool and transport %s on %s", g.Name, port, rail.Name, rail.Netdev)
			}
		}
		eventually(t, "the resources of "+g.Name, func(ctx context.Context) error {
			node, err := get[corev1.Node](ctx, "node", g.Name)
			if err != nil {
				return err
			}
			for _, name := range []corev1.ResourceName{"roce", "roce-all", "iwarp", "iwarp-all", "soft", "probe"} {
				if count := node.Status.Allocatable["kubedapl.io/"+name]; count.IsZero() {
					return fmt.Errorf("no kubedapl.io/%s is allocatable", name)
				}
			}
			return nil
		})
	}
}

func getPort(ctx context.Context, g *lab.Guest, rail lab.Rail) (v1alpha1.Port, error) {
	node, err := get[v1alpha1.RDMANode](ctx, "rdmanode", g.Name)
	if err != nil {
		return v1alpha1.Port{}, err
	}
	for _, port := range node.Status.Ports {
		if port.Device == rail.Device {
			return port, nil
		}
	}
	return v1alpha1.Port{}, fmt.Errorf("RDMANode %s does not list %s", g.Name, rail.Device)
}

// awaitPort waits until the guest's RDMANode shows its port on a rail as healthy, or as not.
func awaitPort(ctx context.Context, g *lab.Guest, rail lab.Rail, healthy bool) error {
	what := fmt.Sprintf("%s of %s to show healthy=%t", rail.Device, g.Name, healthy)
	return lab.Poll(ctx, waitTimeout, what, func(ctx context.Context) error {
		port, err := getPort(ctx, g, rail)
		if err == nil && port.Healthy != healthy {
			err = fmt.Errorf("it shows %+v", port)
		}
		return err
	})
}

// awaitAllPorts waits until every port of every node is healthy.
func awaitAllPorts(ctx context.Context) error {
	for _, g := range cluster.Guests {
		for _, rail := range rails {
			if err := awaitPort(ctx, g, rail, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func awaitAllocatable(t *testing.T, g *lab.Guest, resource corev1.ResourceName, want int64) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d of %s to be allocatable on %s", want, resource, g.Name), func(ctx context.Context) error {
		node, err := get[corev1.Node](ctx, "node", g.Name)
		if got := node.Status.Allocatable[resource]; err == nil && got.Value() != want {
			err = fmt.Errorf("%s are", &got)
		}
		return err
	})
}

func awaitGrant(t *testing.T, p pod, resource corev1.ResourceName, rail lab.Rail) {
	t.Helper()
	eventually(t, "the grant of "+p.name, func(ctx context.Context) error {
		node, err := get[v1alpha1.RDMANode](ctx, "rdmanode", p.node.Name)
		if err == nil && !slices.ContainsFunc(node.Status.Grants, func(g v1alpha1.Grant) bool {
			return g.Namespace == string(p.ns) && g.Pod == p.name && g.Resource == resource && len(g.Ports) == 1 && g.Ports[0].Device == rail.Device
		}) {
			err = fmt.Errorf("the grants are %+v", node.Status.Grants)
		}
		return err
	})
}
