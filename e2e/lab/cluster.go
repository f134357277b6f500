package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const clusterNodes = 3

// Cluster is a lab whose three guests are Kubernetes nodes that hold the
// product's image under the chart's default name. The chart is not installed.
type Cluster struct {
	*Lab
	// Bin is the folder of kubectl and helm.
	Bin string
}

// StartCluster builds the image from the checkout, starts a cluster, and returns
// when its nodes are ready. It lasts as long as a lab from [Start].
func StartCluster(ctx context.Context, progress io.Writer) (*Cluster, error) {
	l, err := open(ctx, Config{Progress: progress})
	if err != nil {
		return nil, fmt.Errorf("start the cluster: %w", err)
	}
	c := &Cluster{Lab: l}
	if err := c.start(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("start the cluster: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.Bin, err = KubernetesBin(ctx, c.progress); err != nil {
		return err
	}
	if err := os.Symlink(c.Bin, c.path("bin")); err != nil {
		return err
	}
	nodeDir, err := Chosen().nodeDisk(c.Bin).get(ctx, c.progress)
	if err != nil {
		return err
	}
	if err := c.buildImage(ctx, c.Checkout, ""); err != nil {
		return err
	}
	tools := drive{file: filepath.Join(nodeDir, "node.img")}
	images, err := c.imageDrive(ctx, tools)
	if err != nil {
		return fmt.Errorf("unpack the image: %w", err)
	}
	if err := c.boot(ctx, clusterNodes, tools, images); err != nil {
		return err
	}
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	defer step(c.progress, "starting %d nodes", clusterNodes)()
	return c.eachGuest(ctx, c.runNode)
}

func (c *Cluster) startNode(ctx, lifetime context.Context, g *Guest) error {
	if _, err := g.Exec(ctx, "sh", "/boot/node.sh", fmt.Sprint(len(c.Guests))); err != nil {
		return err
	}
	if err := g.ns.ip(ctx, fmt.Sprintf("route replace %s via %s", g.podSubnet(), g.Addr(management))); err != nil {
		return fmt.Errorf("route to the pods of %s: %w", g.Name, err)
	}
	if err := c.serveIn(lifetime, g, "containerd", "sh", "/boot/containerd.sh"); err != nil {
		return err
	}
	if err := c.await(ctx, "containerd on "+g.Name, func(ctx context.Context) error {
		_, err := g.Exec(ctx, "test", "-S", "/run/containerd/containerd.sock")
		return err
	}); err != nil {
		return err
	}
	if err := c.serveIn(lifetime, g, "kubelet", "sh", "-c", restartAfterCleanExit, "sh",
		"kubelet", "--config=/boot/kubelet.yaml", "--housekeeping-interval=1m", "--node-ip="+g.Addr(management), featureGates(),
		"--kubeconfig="+filepath.Join(ShareMount, g.Name+".kubeconfig")); err != nil {
		return err
	}
	if err := c.serveIn(lifetime, g, "kube-proxy", "sh", "-c", restartAfterLongRun, "sh",
		"kube-proxy", "--proxy-mode=nftables", "--feature-gates=NFTablesProxyMode=true", "--conntrack-max-per-core=0",
		"--kubeconfig="+filepath.Join(ShareMount, "kube-proxy.kubeconfig")); err != nil {
		return err
	}
	return c.await(ctx, g.Name+" to be Ready", func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, "", "wait", "--for=condition=Ready", "--timeout=20s", "node/"+g.Name)
		return err
	})
}

const restartAfterCleanExit = `while "$@"; do :; done; exit 1`

// restartAfterLongRun is for kube-proxy, some versions of which exit when their Node is deleted.
const restartAfterLongRun = `while began=$(date +%s); "$@"; [ $(($(date +%s) - began)) -ge 20 ]; do :; done; exit 1`

// RestartKubelet stops a node's kubelet, and returns once a new one is starting.
func (c *Cluster) RestartKubelet(ctx context.Context, g *Guest) error {
	_, err := g.Exec(ctx, "sh", "-ec", `old=$(pidof kubelet); kill $old; while [ -e /proc/$old ]; do sleep 0.2; done`)
	return err
}

// serveIn runs a server in a guest until lifetime ends.
func (c *Cluster) serveIn(lifetime context.Context, g *Guest, name string, args ...string) error {
	return c.supervise(lifetime, g.Name+"-"+name, func(log io.Writer) (func() error, error) {
		p, err := g.Start(lifetime, Command{Args: append([]string{"sh", "/boot/daemon.sh"}, args...), Stdout: log, Stderr: log})
		if err != nil {
			return nil, err
		}
		return p.Wait, nil
	})
}

// Kubeconfig returns the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.path("kubeconfig") }

// Command prepares a host program to run in the checkout, with kubectl and
// helm on its PATH and pointed at this cluster.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	// env, unlike exec.Command, looks the program up on the new PATH.
	cmd := exec.CommandContext(ctx, "env", append([]string{
		"PATH=" + c.Bin + ":" + os.Getenv("PATH"), "KUBECONFIG=" + c.Kubeconfig(), "KUBECACHEDIR=" + c.path("kubectl"), program,
	}, args...)...)
	cmd.Dir = c.Checkout
	return cmd
}

// Kubectl runs kubectl with the given standard input and returns its standard
// output. An error quotes what it printed.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := c.Command(ctx, "kubectl", args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := runHost(cmd)
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w", strings.Join(args, " "), err)
	}
	return out, err
}
