package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/kubedapl/kubedapl/e2e/lab"
)

// with runs a host command against a cluster that lasts just as long.
func with(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("lab with COMMAND", flag.ExitOnError)
	_ = flags.Parse(args) // it exits on error
	if flags.NArg() == 0 {
		return errors.New("with needs a command, as in: lab with kubectl get nodes")
	}
	c, err := lab.StartCluster(ctx, os.Stderr)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Publish(); err != nil { // so that the command can use lab exec
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() { cancel(c.Wait(ctx)) }()

	cmd := c.Command(ctx, flags.Arg(0), flags.Args()[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", flags.Arg(0), errors.Join(err, context.Cause(ctx)))
	}
	return nil
}

func execInNode(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("lab exec NODE COMMAND", flag.ExitOnError)
	_ = flags.Parse(args) // it exits on error
	if flags.NArg() < 2 {
		return errors.New("exec needs a node and a command, as in: lab exec node1 rdma link")
	}
	c, err := lab.Attach(ctx, os.Stderr)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(c.Guests, func(g *lab.Guest) bool { return g.Name == flags.Arg(0) })
	if i < 0 {
		return fmt.Errorf("there is no node %q; the nodes are node1 to node%d", flags.Arg(0), len(c.Guests))
	}
	return runInAll(ctx, c.Guests[i:i+1], lab.Command{Args: flags.Args()[1:], Stdout: os.Stdout, Stderr: os.Stderr})
}

func reload(ctx context.Context, args []string) error {
	_ = flag.NewFlagSet("lab reload", flag.ExitOnError).Parse(args)
	c, err := lab.Attach(ctx, os.Stderr)
	if err != nil {
		return err
	}
	return c.ReloadImage(ctx)
}

func printBin(ctx context.Context, args []string) error {
	flags, versions, find := flag.NewFlagSet("lab bin", flag.ExitOnError), lab.Newest, lab.KubernetesBin
	flags.StringVar(&versions.Kubernetes, "kubernetes", versions.Kubernetes, "the release of Kubernetes, or oldest")
	flags.StringVar(&versions.Helm, "helm", versions.Helm, "the release of Helm, or oldest")
	_ = flags.Parse(args)
	if versions.Kubernetes == "oldest" {
		versions.Kubernetes = lab.Oldest.Kubernetes
	}
	if versions.Helm == "oldest" {
		versions.Helm = lab.Oldest.Helm
	}
	if versions != lab.Newest {
		find = versions.Bin
	}
	dir, err := find(ctx, os.Stderr)
	if err != nil {
		return err
	}
	fmt.Println(dir)
	return nil
}
