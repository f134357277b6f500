// Package cli holds the commands of the kubectl-dapl plugin.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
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

const requestTimeout = time.Minute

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

// cluster is a connection, with the namespace that the user's flags and context choose.
type cluster struct {
	client.Client

	config    *rest.Config
	namespace string
}

func (p *plugin) connect() (*cluster, error) {
	// Given no configuration at all, ToRESTConfig would try localhost:8080.
	loader := p.flags.ToRawKubeConfigLoader()
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *p.flags.APIServer == "" {
		if _, err := rest.InClusterConfig(); err != nil {
			return nil, errors.New("no cluster is configured; set KUBECONFIG or give --kubeconfig")
		}
	}
	config, err := p.flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.QPS = -1 // each command bounds how many of its requests are under way
	config.WarningHandler = rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), rbacv1.AddToScheme(scheme), resourceapi.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return &cluster{c, config, namespace}, nil
}

// say prints one line, whose text may come from the cluster.
func (p *plugin) say(format string, args ...any) {
	fmt.Fprintln(p.Out, display.Line(fmt.Sprintf(format, args...)))
}

// note is say for progress, which stays out of a report that is being saved.
func (p *plugin) note(format string, args ...any) {
	fmt.Fprintln(p.ErrOut, display.Line(fmt.Sprintf(format, args...)))
}
