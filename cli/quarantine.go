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
		Use:     "quarantine NODE DEVICE[:PORT]... --reason TEXT",
		Short:   "Keep ports from new pods",
		Long:    "Keep ports from new pods. Pods that hold them keep them, and tests still use them. A device stands for all of its ports.",
		Example: `  kubectl dapl quarantine gpu-17 mlx5_2:1 --reason "waiting for a new cable"`,
		Args:    cobra.MinimumNArgs(2),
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
		Use:   "release NODE [DEVICE[:PORT]...]",
		Short: "End the quarantine of ports, or of all of a node's",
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
			return fmt.Errorf("change the quarantine of node %s: %w", name, err)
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

func portName(device string, port int32) string { return fmt.Sprintf("%s:%d", device, port) }

// standsFor reports whether word, a DEVICE or a DEVICE:PORT, stands for the port.
func standsFor(word, device string, port int32) bool {
	return word == device || word == portName(device, port)
}

// quarantine replaces any entry of a test's, so that no later test releases the port.
func quarantine(node *v1alpha1.RDMANode, words []string, reason string) ([]string, error) {
	var lines, all []string
	matched := map[string]bool{}
	for _, port := range node.Status.Ports {
		all = append(all, portName(port.Device, port.Port))
		chosen := false
		for _, word := range words {
			if standsFor(word, port.Device, port.Port) {
				chosen, matched[word] = true, true
			}
		}
		if !chosen {
			continue
		}
		held := nodePort{port, node}
		entry := v1alpha1.QuarantinedPort{Device: port.Device, Port: port.Port, Reason: reason}
		node.Spec.Quarantine = append(slices.DeleteFunc(node.Spec.Quarantine, held.is), entry)
		line := fmt.Sprintf("Quarantined %s %s.", node.Name, held.name())
		if holders := held.holders(); holders > 0 {
			line += fmt.Sprintf(" It stays with the %s now holding it.", display.Plural(holders, "container"))
		}
		lines = append(lines, line)
	}
	for _, word := range words {
		if !matched[word] {
			return nil, fmt.Errorf("node %s has no port %s; it has: %s", node.Name, word, strings.Join(all, ", "))
		}
	}
	return lines, nil
}

// release also takes ports that the node no longer has.
func release(node *v1alpha1.RDMANode, words []string) ([]string, error) {
	var lines []string
	for _, word := range words {
		listed := slices.ContainsFunc(node.Spec.Quarantine, func(q v1alpha1.QuarantinedPort) bool { return standsFor(word, q.Device, q.Port) })
		exists := slices.ContainsFunc(node.Status.Ports, func(p v1alpha1.Port) bool { return standsFor(word, p.Device, p.Port) })
		if !listed && !exists {
			return nil, fmt.Errorf("node %[1]s has no port %[2]s; kubectl dapl ports %[1]s lists them", node.Name, word)
		}
	}
	node.Spec.Quarantine = slices.DeleteFunc(node.Spec.Quarantine, func(q v1alpha1.QuarantinedPort) bool {
		chosen := len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return standsFor(word, q.Device, q.Port) })
		if chosen {
			lines = append(lines, fmt.Sprintf("Released %s %s.", node.Name, portName(q.Device, q.Port)))
		}
		return chosen
	})
	if len(lines) == 0 {
		return []string{"Nothing to release on node " + node.Name + "."}, nil
	}
	return lines, nil
}
