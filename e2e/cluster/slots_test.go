//go:build lab && soak

package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/version"
)

// awaitRails waits until pool roce of a node is as in "0=rxe0 1=rxe1:quarantined", and returns its ports.
func awaitRails(t *testing.T, g *lab.Guest, want string) (ports []v1alpha1.Port) {
	t.Helper()
	eventually(t, fmt.Sprintf("the rails of %s to be %s", g.Name, want), func(ctx context.Context) (err error) {
		ports, err = checkRails(ctx, g, want)
		return err
	})
	return ports
}

func checkRails(ctx context.Context, g *lab.Guest, want string) ([]v1alpha1.Port, error) {
	node, err := get[v1alpha1.RDMANode](ctx, "rdmanode", g.Name)
	if err != nil {
		return nil, err
	}
	ports := slices.DeleteFunc(node.Status.Ports, func(port v1alpha1.Port) bool { return port.Pool != v1alpha1.PoolRoCE })
	var got []string
	for _, port := range ports {
		rail := fmt.Sprintf("%d=%s", port.Rail, port.Device)
		switch {
		case strings.Contains(port.Reason, "spec.quarantine"):
			rail += ":quarantined"
		case !port.Healthy:
			rail += ":" + port.State
		}
		got = append(got, rail)
	}
	if strings.Join(got, " ") != want {
		return nil, fmt.Errorf("they are %s", got)
	}
	return ports, nil
}

// awaitGrantOf waits until the pod holds just these ports, by slot.
func awaitGrantOf(t *testing.T, p pod, ports ...v1alpha1.Port) {
	t.Helper()
	eventually(t, "the grant of "+p.name, func(ctx context.Context) error {
		node, err := get[v1alpha1.RDMANode](ctx, "rdmanode", p.node.Name)
		if err == nil && !slices.ContainsFunc(node.Status.Grants, func(g v1alpha1.Grant) bool {
			return g.Namespace == string(p.ns) && g.Pod == p.name &&
				slices.EqualFunc(g.Ports, ports, func(ref v1alpha1.PortRef, port v1alpha1.Port) bool { return ref.Slot == port.Slot })
		}) {
			err = fmt.Errorf("the grants are %+v", node.Status.Grants)
		}
		return err
	})
}

// addSecondRail gives a node an rxe1 beside its siw0 until the test ends. The test may leave the two rxe devices under any names.
func addSecondRail(t *testing.T, g *lab.Guest) {
	t.Helper()
	undo(t, func(ctx context.Context) error {
		const remove = "for device in rxe0 rxe1; do [ ! -e /sys/class/infiniband/$device ] || rdma link delete $device; done"
		if _, err := g.Exec(ctx, "sh", "-ec", remove+"\n"+addRoCE); err != nil {
			return err
		}
		return lab.Poll(ctx, waitTimeout, g.Name+" to have one rail again", func(ctx context.Context) error {
			for _, verb := range []string{"release", "forget"} {
				if out, err := cluster.Command(ctx, "bin/kubectl-dapl", verb, g.Name).CombinedOutput(); err != nil {
					return fmt.Errorf("%w: %s", err, out)
				}
			}
			_, err := checkRails(ctx, g, "0=rxe0")
			return err
		})
	})
	onNode(t, g, addDevice(lab.Rail{Netdev: lab.IWARP.Netdev, Device: "rxe1"}, "rxe"))
}

// rejoin deletes a Node, and has its kubelet register it again.
func rejoin(t *testing.T, g *lab.Guest) {
	t.Helper()
	before, err := get[corev1.Node](t.Context(), "node", g.Name)
	if err != nil {
		t.Fatal(err)
	}
	system.kubectl(t, "delete", "node", g.Name)
	if err := cluster.RestartKubelet(t.Context(), g); err != nil {
		t.Fatal(err)
	}
	eventually(t, g.Name+" to join again", func(ctx context.Context) error {
		node, err := get[corev1.Node](ctx, "node", g.Name)
		if err == nil && node.UID == before.UID {
			err = errors.New("it is the old Node")
		}
		return err
	})
	system.kubectl(t, "taint", "node", g.Name, "--overwrite", "nvidia.com/gpu=present:NoSchedule")
	awaitAllocatable(t, g, "kubedapl.io/iwarp", 128)
	system.kubectl(t, "rollout", "status", "deployment/kubedapl-operator")
	system.kubectl(t, "rollout", "status", "daemonset/kubedapl-device-plugin")
}

func TestRailsGrantsAndAQuarantineGoBySlot(t *testing.T) {
	for _, g := range cluster.Guests {
		addSecondRail(t, g)
	}
	for _, g := range cluster.Guests {
		awaitRails(t, g, "0=rxe0 1=rxe1")
	}
	ns, node := newNamespace(t, privileged), cluster.Guests[2]
	dapl, rails := ns.plugin(t), awaitRails(t, node, "0=rxe0 1=rxe1")
	awaitAllocatable(t, node, "kubedapl.io/roce-x2", 128)
	// Its container ends, and so starts again, when it is told to.
	p := ns.patchedPod(t, "pair", node, `kubedapl.io/pool: roce, kubedapl.io/rdma: "2"`, `containers: [{name: main, image: "kubedapl:`+version.Release+`",
		command: [sh, -c, "until rm /dev/shm/end 2>/dev/null; do sleep 2; done"]}]`)
	ns.awaitPods(t)
	awaitGrantOf(t, p, rails...)
	wantText(t, p.exec(t, "cat /etc/dat.conf"), "rail0", "rail1")
	dapl(0, "quarantine", node.Name, "rxe1", "--reason=a bent pin")
	awaitRails(t, node, "0=rxe0 1=rxe1:quarantined")
	stayPut := func(want string) {
		t.Helper()
		for i, port := range awaitRails(t, node, want) {
			if port.Slot != rails[i].Slot {
				t.Errorf("rail %d was slot %s, and is %s", i, rails[i].Slot, port.Slot)
			}
		}
	}

	t.Log("the first adapter is removed, and the second takes its name")
	onNode(t, node, "rdma link delete rxe0; rdma dev set rxe1 name rxe0")
	const withoutFirst = "0=rxe0-missing:MISSING 1=rxe0:quarantined"
	stayPut(withoutFirst)
	awaitGrantOf(t, p, rails...)
	wantText(t, dapl(1, "ports", node.Name, "-o", "wide"), "MISSING", rails[0].Slot, "a bent pin", node.Addr(lab.IWARP))

	t.Log("the container starts again with the device that is left")
	p.exec(t, "touch /dev/shm/end")
	eventually(t, "the container to start again", func(ctx context.Context) error {
		nodes, err := ns.try(ctx, "", "exec", p.name, "--", "ls", "/dev/infiniband")
		if err == nil && strings.Count(nodes, "uverbs") != 1 {
			err = fmt.Errorf("it has %q", nodes)
		}
		return err
	})

	t.Log("a new plugin comes to the same without the published status")
	system.kubectl(t, "delete", "pods", "--selector=app.kubernetes.io/component=device-plugin", "--field-selector=spec.nodeName="+node.Name)
	system.kubectl(t, "patch", "rdmanode", node.Name, "--subresource=status", "--type=merge", `--patch={"status": {"ports": null, "grants": null}}`)
	stayPut(withoutFirst)
	awaitGrantOf(t, p, rails...)

	t.Log("the adapter returns under the name that was put in quarantine")
	onNode(t, node, addDevice(lab.Rail{Netdev: lab.RoCE.Netdev, Device: "rxe1"}, "rxe"))
	const swapped = "0=rxe1 1=rxe0:quarantined"
	stayPut(swapped)
	awaitAllocatable(t, node, "kubedapl.io/roce", 128)

	t.Log("the Node is deleted, and joins again")
	kept, err := get[v1alpha1.RDMANode](t.Context(), "rdmanode", node.Name)
	if err != nil || len(kept.OwnerReferences) > 0 {
		t.Fatalf("want an RDMANode with no owner, got %v, %v", kept.OwnerReferences, err)
	}
	rejoin(t, node)
	stayPut(swapped)
	awaitAllocatable(t, node, "kubedapl.io/roce", 128)
	if now, err := get[v1alpha1.RDMANode](t.Context(), "rdmanode", node.Name); err != nil || now.UID != kept.UID {
		t.Errorf("the RDMANode was %s, and is %s: %v", kept.UID, now.UID, err)
	}
	// Kubernetes deletes the pods of a Node that stays away for some 40 seconds, as it may on a busy host.
	if phase := ns.kubectl(t, "get", "pod", p.name, "--ignore-not-found", "--output=jsonpath={.status.phase}"); phase == string(corev1.PodRunning) {
		awaitGrantOf(t, p, rails...)
	} else {
		t.Logf("the pod did not outlast its Node (phase %q), so its grant is not checked again", phase)
	}

	t.Log("the adapter in quarantine is removed for good")
	onNode(t, node, "rdma link delete rxe0")
	eventually(t, "its rail to be missing", func(ctx context.Context) error {
		ports, err := checkRails(ctx, node, swapped)
		if err == nil && ports[1].State != v1alpha1.PortStateMissing {
			err = errors.New("it is " + ports[1].State)
		}
		return err
	})
	wantText(t, dapl(0, "forget", node.Name), "which was rail 1 of pool roce")
	awaitRails(t, node, "0=rxe1")
	system.kubectl(t, "wait", "--for=jsonpath={.metadata.ownerReferences[0].kind}=Node", "--timeout=2m", "rdmanode/"+node.Name)
}
