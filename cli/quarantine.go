package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

func (p *plugin) quarantineCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "quarantine NODE [PORT...] --reason TEXT",
		Short:   "Keep ports, or all of a node's, from new pods",
		Long:    "Keep ports, or all of a node's but soft, from new pods. Pods that hold them keep them, and tests still use them.\n\n" + portHelp,
		Example: `  kubectl dapl quarantine gpu-17 mlx5_2:1 --reason "waiting for a new cable"`,
		Args:    cobra.MinimumNArgs(1),
	}
	reason := command.Flags().String("reason", "", "why, for whoever finds the port out of use (required)")
	command.RunE = func(command *cobra.Command, words []string) error {
		if strings.TrimSpace(*reason) == "" {
			return errors.New("say why with --reason")
		}
		return p.amend(command.Context(), words[0], func(node *v1alpha1.RDMANode) ([]string, error) {
			return quarantine(node, words[1:], *reason)
		})
	}
	return command
}

func (p *plugin) releaseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "release NODE [PORT...]",
		Short: "End the quarantine of ports, or of all of a node's",
		Long:  "End the quarantine of ports, or of all of a node's.\n\n" + portHelp,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			return p.amend(command.Context(), words[0], func(node *v1alpha1.RDMANode) ([]string, error) {
				return release(node, words[1:])
			})
		},
	}
}

// amend changes an RDMANode without losing what another has just written, and prints what change says.
func (p *plugin) amend(ctx context.Context, name string, change func(*v1alpha1.RDMANode) ([]string, error)) error {
	c, err := p.connect()
	if err != nil {
		return err
	}
	var lines []string
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		nodes, err := c.rdmaNodes(ctx, name)
		if err != nil {
			return err
		}
		node := nodes[0].DeepCopy()
		if lines, err = change(node); err != nil {
			return err
		}
		if err := c.Patch(ctx, node, client.MergeFromWithOptions(&nodes[0], client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("change RDMANode %s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, line := range lines {
		p.say("%s", line)
	}
	return nil
}

// quarantine replaces any entry of a test's, so that no later test releases the port.
func quarantine(node *v1alpha1.RDMANode, words []string, reason string) ([]string, error) {
	ports, err := namedPorts(node, words)
	if err != nil {
		return nil, err
	}
	if len(words) == 0 {
		ports = slices.DeleteFunc(portsOf([]v1alpha1.RDMANode{*node}, ""), func(port nodePort) bool { return port.Unused })
	}
	if len(ports) == 0 {
		return nil, fmt.Errorf("node %s has no RDMA adapter; name its port soft, or cordon it", node.Name)
	}
	var lines []string
	for _, port := range ports {
		entry := v1alpha1.QuarantinedPort{Device: port.Device, Port: port.Port.Port, Slot: port.Slot, Reason: reason}
		node.Spec.Quarantine = append(slices.DeleteFunc(node.Spec.Quarantine, port.is), entry)
		line := fmt.Sprintf("Quarantined %s %s.", node.Name, port.Name())
		if holders := port.holders(); holders > 0 {
			line += fmt.Sprintf(" It stays with the %s now holding it.", display.Plural(holders, "container"))
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// release goes by the names that ports have now, and by an entry's own if the node no longer has its port.
func release(node *v1alpha1.RDMANode, words []string) ([]string, error) {
	portOf := func(entry v1alpha1.QuarantinedPort) v1alpha1.PortRef {
		if i := slices.IndexFunc(node.Status.Ports, entry.Names); i >= 0 {
			return node.Status.Ports[i].Ref(node.Name)
		}
		return entry.Ref(node.Name)
	}
	unlisted := slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.ContainsFunc(node.Spec.Quarantine, func(entry v1alpha1.QuarantinedPort) bool { return standsFor(word, portOf(entry)) })
	})
	if _, err := namedPorts(node, unlisted); err != nil {
		return nil, err
	}
	var lines []string
	node.Spec.Quarantine = slices.DeleteFunc(node.Spec.Quarantine, func(entry v1alpha1.QuarantinedPort) bool {
		port := portOf(entry)
		chosen := len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return standsFor(word, port) })
		switch name := node.Name + " " + port.Name(); {
		case chosen && entry.Monitor: // the operator would put the entry back
			lines = append(lines, "Kept "+name+": the monitor releases it once its probes get through.")
			return false
		case chosen:
			lines = append(lines, "Released "+name+".")
		}
		return chosen
	})
	if len(lines) == 0 {
		return []string{"Nothing to release on node " + node.Name + "."}, nil
	}
	return lines, nil
}
