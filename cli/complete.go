package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// completionTimeout keeps a shell from hanging on a cluster that is away.
const completionTimeout = 5 * time.Second

// A lister returns the candidates for the word after those given.
type lister func(ctx context.Context, c *cluster, given []string) ([]string, error)

// addCompletions goes by the placeholders in each command's usage.
func (p *plugin) addCompletions(root *cobra.Command) {
	nodes := names(v1alpha1.GroupVersion.WithKind("RDMANodeList"))
	for _, command := range root.Commands() {
		switch usage := command.Use; {
		case strings.Contains(usage, "TEST"):
			command.ValidArgsFunction = p.complete(firstOnly(names(v1alpha1.GroupVersion.WithKind("DaplTestList"))))
		case strings.Contains(usage, "POD"):
			command.ValidArgsFunction = p.complete(firstOnly(names(corev1.SchemeGroupVersion.WithKind("PodList"))))
		case strings.Contains(usage, "PORT"):
			command.ValidArgsFunction = p.complete(nodeThenPorts(nodes))
		case strings.Contains(usage, "NODE"):
			command.ValidArgsFunction = p.complete(nodes)
		default:
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
		for flag, list := range map[string]lister{"node": nodes, "pool": pools} {
			_ = command.RegisterFlagCompletionFunc(flag, p.complete(list)) // fails where the command lacks the flag
		}
	}
}

func (p *plugin) complete(list lister) cobra.CompletionFunc {
	return func(command *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		*p.flags.Timeout = completionTimeout.String()
		c, err := p.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		words, err := list(command.Context(), c, given)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) || slices.Contains(given, word) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func names(kind schema.GroupVersionKind) lister {
	return func(ctx context.Context, c *cluster, _ []string) (words []string, err error) {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		err = c.List(ctx, &list, client.InNamespace(c.namespace))
		for _, item := range list.Items {
			words = append(words, item.Name)
		}
		return words, err
	}
}

func firstOnly(list lister) lister {
	return func(ctx context.Context, c *cluster, given []string) ([]string, error) {
		if len(given) > 0 {
			return nil, nil
		}
		return list(ctx, c, given)
	}
}

func nodeThenPorts(nodes lister) lister {
	return func(ctx context.Context, c *cluster, given []string) (words []string, err error) {
		if len(given) == 0 {
			return nodes(ctx, c, given)
		}
		node, err := c.rdmaNodes(ctx, given[0])
		for _, port := range portsOf(node, "") {
			words = append(words, port.Name())
		}
		return words, err
	}
}

func pools(ctx context.Context, c *cluster, _ []string) ([]string, error) {
	nodes, err := c.rdmaNodes(ctx)
	found := map[string]bool{}
	for _, node := range nodes {
		for _, port := range node.Status.Ports {
			found[port.Pool] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), err
}
