// Package cli holds the commands of the kubectl-dapl plugin.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubedapl/kubedapl/internal/display"
	"github.com/kubedapl/kubedapl/internal/version"
)

// The exit statuses.
const (
	exitWell    = 0
	exitTrouble = 1
	exitError   = 2
)

// These end a command that has printed a bad verdict, or that there is none.
var (
	errTrouble   = errors.New("the verdict is bad")
	errNoVerdict = errors.New("there is no verdict")
)

// Main runs the plugin with the words after its name, and returns its exit status.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	p := &plugin{IOStreams: streams, flags: genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use:           "kubectl-dapl",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl dapl"},
		Short:         "Test a cluster's RDMA fabric, and find what is broken",
		Long:          "Test a cluster's RDMA fabric, and find what is broken.\n\nThe exit status is 0 if all is well, 1 if the verdict is bad, and 2 if there is no verdict.",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.CompletionOptions.DisableDefaultCmd = true
	p.flags.AddFlags(root.PersistentFlags())
	root.AddCommand(p.statusCommand(), p.portsCommand(), p.historyCommand(), p.runCommand(), p.rerunCommand(), p.cancelCommand(), p.reportCommand(),
		p.whyCommand(), p.quarantineCommand(), p.releaseCommand(), p.forgetCommand(), p.bundleCommand())
	p.addCompletions(root)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)

	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitWell
	case errors.Is(err, errTrouble):
		return exitTrouble
	case errors.Is(err, errNoVerdict):
		return exitError
	case meta.IsNoMatchError(err):
		err = fmt.Errorf("%w; install kubedapl's chart in this cluster first", err)
	}
	fmt.Fprintln(streams.ErrOut, "error:", display.Line(err.Error()))
	return exitError
}

type plugin struct {
	genericiooptions.IOStreams

	flags *genericclioptions.ConfigFlags
}

// say prints one line, whose text may come from the cluster.
func (p *plugin) say(format string, args ...any) {
	fmt.Fprintln(p.Out, display.Line(fmt.Sprintf(format, args...)))
}

// note is say for progress, which stays out of a report that is being saved.
func (p *plugin) note(format string, args ...any) {
	fmt.Fprintln(p.ErrOut, display.Line(fmt.Sprintf(format, args...)))
}
