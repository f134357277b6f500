package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podgrant"
)

func (p *plugin) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "why POD",
		Short: "Say why a pod has no working RDMA",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			c, err := p.connect()
			if err != nil {
				return err
			}
			seen, err := c.observe(command.Context(), strings.TrimPrefix(names[0], "pod/"))
			if err != nil {
				return err
			}
			return p.printWhy(seen)
		},
	}
}

// podState is what the API says of a pod's RDMA at one time.
type podState struct {
	pod *corev1.Pod
	now time.Time
	// nodes holds the pod's RDMANode, or all of them if it has no node yet. It may be unknown, as
	// someone whose rights end at a namespace cannot read them.
	nodes      []v1alpha1.RDMANode
	nodesKnown bool
	grants     []v1alpha1.Grant
	// claim is set if the pod has one for ports.
	claim *portClaim
	// fileMissing is set if the ConfigMap with the pod's dat.conf does not exist.
	fileMissing bool
	// events are the pod's warnings.
	events []corev1.Event
	// unread lists what could not be read.
	unread []error
}

func (c *cluster) observe(ctx context.Context, name string) (*podState, error) {
	seen := &podState{pod: &corev1.Pod{}, now: time.Now()}
	err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, seen.pod)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("namespace %s has no pod %s; if it was refused, the events of its Job or ReplicaSet say why", c.namespace, name)
	}
	if err != nil {
		return nil, fmt.Errorf("read pod %s: %w", name, err)
	}
	readable := func(err error) bool {
		if client.IgnoreNotFound(err) != nil {
			seen.unread = append(seen.unread, err)
			return false
		}
		return true
	}

	seen.nodes, err = c.rdmaNodes(ctx, strings.Fields(seen.pod.Spec.NodeName)...)
	seen.nodesKnown = readable(err)
	if seen.pod.Spec.NodeName != "" && len(seen.nodes) > 0 {
		seen.grants, err = podgrant.Find(ctx, c, seen.pod, &seen.nodes[0].Status)
		seen.nodesKnown = readable(err)
		seen.grants = append(seen.grants, podgrant.OfClaims(seen.pod, &seen.nodes[0].Status)...)
	}
	if seen.pod.Labels[v1alpha1.LabelRole] != v1alpha1.RoleWorkload { // whose claims are for other devices
		seen.claim, err = c.portClaim(ctx, seen.pod)
		readable(err)
	}
	for _, volume := range seen.pod.Spec.Volumes {
		if volume.Name == v1alpha1.DatConfVolume && volume.ConfigMap != nil {
			err := c.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: volume.ConfigMap.Name}, &corev1.ConfigMap{})
			seen.fileMissing = readable(err) && err != nil
		}
	}
	var events corev1.EventList
	readable(c.List(ctx, &events, client.InNamespace(c.namespace),
		client.MatchingFields{"involvedObject.uid": string(seen.pod.UID), "type": corev1.EventTypeWarning}))
	seen.events = events.Items
	return seen, nil
}

func (p *plugin) printWhy(seen *podState) error {
	pod, obstacles := seen.pod, seen.obstacles()
	switch {
	case len(obstacles) > 0:
		p.say("NOT READY: %s.", obstacles[0].what)
		p.say("  Next step: %s.", obstacles[0].remedy)
		for _, more := range obstacles[1:] {
			p.say("Also: %s.", more.what)
			p.say("  Next step: %s.", more.remedy)
		}
		p.printPortWarnings(seen)
		for _, event := range seen.events {
			p.say("Event %s: %s", event.Reason, event.Message)
		}
	case len(seen.unread) > 0:
		return fmt.Errorf("pod %s shows nothing wrong, but the rest could not be checked: %w", pod.Name, seen.unread[0])
	default:
		p.say("READY: pod %s has %s and its dat.conf on node %s.", pod.Name, seen.describePorts(), pod.Spec.NodeName)
		p.printPortWarnings(seen)
		p.say("  If programs still fail, run dapltest check in the pod, and kubectl dapl run to test the fabric.")
		return nil
	}
	for _, err := range seen.unread {
		p.note("Not checked: %v", err)
	}
	return errTrouble
}

// printPortWarnings lists what slows the pod's ports without keeping it from using them.
func (p *plugin) printPortWarnings(seen *podState) {
	for _, port := range seen.held() {
		for _, warning := range port.Warnings {
			p.say("Warning %s on %s: %s", warning.Reason, port.Name(), warning.Message)
		}
	}
}
