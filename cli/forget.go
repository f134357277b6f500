package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

func (p *plugin) forgetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "forget NODE [PORT...]",
		Short: "Give up the rails of missing adapters, or clear a port's count of flaps",
		Long: "Erase a node's record of ports, by default of all that are missing. A missing port gives up its rail and its quarantine, " +
			"and the rails after it move down. A port that is present starts again with no flaps.\n\n" + portHelp,
		Example: "  kubectl dapl forget gpu-17\n  kubectl dapl forget gpu-17 0000:18:00.0-p1",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			return p.amend(command.Context(), words[0], func(node *v1alpha1.RDMANode) ([]string, error) {
				return forget(node, words[1:], metav1.Now())
			})
		},
	}
}

func forget(node *v1alpha1.RDMANode, words []string, now metav1.Time) ([]string, error) {
	ports, err := namedPorts(node, words)
	if err != nil {
		return nil, err
	}
	if len(words) == 0 {
		ports = slices.DeleteFunc(portsOf([]v1alpha1.RDMANode{*node}, ""), func(port nodePort) bool { return port.State != v1alpha1.PortStateMissing })
	}
	if len(ports) == 0 {
		return []string{"No port of node " + node.Name + " is missing."}, nil
	}
	// A request whose port has gone has been carried out. It is still needed if similar nodes have that port.
	node.Spec.Forget = slices.DeleteFunc(node.Spec.Forget, func(request v1alpha1.ForgetRequest) bool {
		listed := slices.ContainsFunc(node.Status.Ports, func(port v1alpha1.Port) bool { return port.Slot == request.Slot })
		expected := slices.ContainsFunc(node.Spec.ExpectedPorts, func(port v1alpha1.ExpectedPort) bool { return port.Slot == request.Slot })
		return !listed && !expected || slices.ContainsFunc(ports, func(port nodePort) bool { return port.Slot == request.Slot })
	})
	var lines []string
	for _, port := range ports {
		if port.Slot == "" {
			return nil, fmt.Errorf("node %s keeps no record of %s, which has no slot", node.Name, port.Name())
		}
		node.Spec.Forget = append(node.Spec.Forget, v1alpha1.ForgetRequest{Slot: port.Slot, Time: now})
		if port.State != v1alpha1.PortStateMissing {
			lines = append(lines, fmt.Sprintf("Forgot the flaps of %s %s.", node.Name, port.Name()))
			continue
		}
		node.Spec.Quarantine = slices.DeleteFunc(node.Spec.Quarantine, port.is)
		line := fmt.Sprintf("Forgot %s %s, which was rail %d of pool %s.", node.Name, port.Name(), port.Rail, port.Pool)
		if holders := port.holders(); holders > 0 {
			line += fmt.Sprintf(" The %s holding it cannot restart; recreate the pods.", display.Plural(holders, "container"))
		}
		lines = append(lines, line)
	}
	return lines, nil
}
