// Command kubectl-dapl is the kubectl plugin that tests a cluster's RDMA fabric and says what is broken.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // kubeconfigs with an OIDC provider

	"github.com/kubedapl/kubedapl/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends even a read of standard input
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == "kubectl_complete-dapl" { // the name by which kubectl asks for completions
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	os.Exit(cli.Main(ctx, args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
