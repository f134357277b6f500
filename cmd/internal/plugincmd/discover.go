package plugincmd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin"
	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/survey"
)

func newDiscoverCommand() *cobra.Command {
	var from source
	var output string
	command := &cobra.Command{
		Use:   "discover",
		Short: "Print the RDMA ports of this machine, of a copy of its sys/ and dev/, or of a node in a bundle",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			write := map[string]func(io.Writer, discovery) error{"table": writeTable, "json": writeJSON}[output]
			if write == nil {
				return fmt.Errorf("unknown output format %q: use table or json", output)
			}
			found, err := from.discover(command.Context(), command.ErrOrStderr())
			if err != nil {
				return err
			}
			return write(command.OutOrStdout(), found)
		},
	}
	command.Flags().StringVar(&from.root, "root", "/", rootUsage+"; or a file from kubectl dapl bundle or from snapshot")
	command.Flags().StringVar(&from.node, "node", "", "the node to show, if the bundle has several")
	command.Flags().StringVar(&from.settingsFile, "config", "", configUsage+" (default: a bundle's own)")
	command.Flags().StringVarP(&output, "output", "o", "table", "table or json")
	return command
}

// A source is where discover looks.
type source struct{ root, node, settingsFile string }

func (s source) discover(ctx context.Context, warnings io.Writer) (discovery, error) {
	info, err := os.Stat(s.root)
	switch {
	case err != nil:
		return discovery{}, fmt.Errorf("find the root, which is a bundle or the folder that holds sys/ and dev/: %w", err)
	case info.IsDir() && s.node != "":
		return discovery{}, errNotABundle
	case info.IsDir():
		return s.discoverInFolder()
	}
	found, err := s.discoverInArchive(ctx, warnings)
	if err != nil {
		return discovery{}, fmt.Errorf("read %s: %s", s.root, display.Line(err.Error()))
	}
	return found, nil
}

func (s source) discoverInFolder() (discovery, error) {
	settings, err := readSettings(s.settingsFile)
	if err != nil {
		return discovery{}, err
	}
	inv, shared, err := deviceplugin.Discover(s.root, settings)
	if err != nil {
		return discovery{}, err
	}
	return discovery{
		Ports: inv.Statuses(), Skipped: append([]v1alpha1.SkippedDevice{}, inv.Skipped...), // [] rather than null
		DefaultPool: survey.Nodes(slices.Values([][]v1alpha1.Port{inv.Statuses()})).DefaultPool(),
		Shared:      shared, Unmatched: inv.Unmatched, ExclusiveNamespaces: inv.ExclusiveNamespaces,
	}, nil
}

type discovery struct {
	Ports               []v1alpha1.Port               `json:"ports"`
	Skipped             []v1alpha1.SkippedDevice      `json:"skipped"`
	DefaultPool         string                        `json:"defaultPool,omitempty"`
	Shared              []deviceplugin.SharedResource `json:"sharedDevPlugin,omitempty"`
	Unmatched           []string                      `json:"unmatched,omitempty"`
	ExclusiveNamespaces bool                          `json:"exclusiveNamespaces,omitempty"`
}

func writeJSON(w io.Writer, found discovery) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(found)
}

func writeTable(w io.Writer, found discovery) error {
	var text strings.Builder
	if len(found.Ports) == 0 {
		text.WriteString("No RDMA ports. If the node has an adapter, load its driver; pool soft needs none.\n")
	} else {
		text.WriteString("DEVICE\tPORT\tTRANSPORT\tSTATE\tRATE\tNETDEV\tNUMA\tPOOL\tRAIL\tHEALTHY\n")
	}
	for _, port := range found.Ports {
		rate, numa, healthy := "-", "-", "yes"
		if port.BitsPerSecond > 0 {
			rate = display.Rate(port.BitsPerSecond)
		}
		if port.NUMANode != nil {
			numa = strconv.Itoa(int(*port.NUMANode))
		}
		if !port.Healthy {
			healthy = "no: " + port.Reason
		}
		fmt.Fprintf(&text, "%s\t%d\t%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\n", port.Device, port.Port, port.Transport,
			port.State, rate, cmp.Or(port.Netdev, "-"), numa, port.Pool, port.Rail, healthy)
	}
	for _, port := range found.Ports {
		for _, warning := range port.Warnings {
			fmt.Fprintf(&text, "Warning for %s port %d (%s): %s\n", port.Device, port.Port, warning.Reason, warning.Message)
		}
	}
	if found.DefaultPool != "" {
		fmt.Fprintf(&text, "This node would make %s the default pool.\n", found.DefaultPool)
	}
	for _, skipped := range found.Skipped {
		fmt.Fprintf(&text, "Skipped %s: %s\n", skipped.Device, skipped.Reason)
	}
	for _, shared := range found.Shared {
		fmt.Fprintf(&text, "Resource %s: %d, each granting [%s]\n", shared.Name, shared.Count, strings.Join(shared.Devices, " "))
	}
	for _, part := range found.Unmatched {
		fmt.Fprintf(&text, "No port falls under %s.\n", part)
	}
	if found.ExclusiveNamespaces {
		text.WriteString("The RDMA namespace mode is exclusive: only pods with hostNetwork can open these ports.\n")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, strings.Map(printable, text.String())); err != nil {
		return err
	}
	return table.Flush()
}

// printable keeps the names in a stranger's archive from controlling the terminal.
func printable(r rune) rune {
	if unicode.IsPrint(r) || r == '\t' || r == '\n' {
		return r
	}
	return ' '
}
