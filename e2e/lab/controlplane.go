package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"path/filepath"
)

var apiServerAddr = net.JoinHostPort(hostAddr, "6443")

func (c *Cluster) startControlPlane(ctx context.Context) error {
	defer step(c.progress, "starting the control plane")()
	local, err := c.forward(ctx, apiServerAddr)
	if err != nil {
		return err
	}
	accounts := c.accounts(local)
	if err := c.writeSecrets(accounts); err != nil {
		return err
	}
	if err := c.serveKubernetes("etcd", "--data-dir=etcd"); err != nil {
		return err
	}
	if err := c.serveKubernetes("kube-apiserver",
		"--etcd-servers=http://127.0.0.1:2379", "--advertise-address="+hostAddr, "--cert-dir=.",
		"--token-auth-file="+tokenFile, "--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+signingKeyFile, "--service-account-signing-key-file="+signingKeyFile,
		"--service-cluster-ip-range="+byFamily("10.96.0.0/16", "fd10:96::/112"), "--allow-privileged", featureGates(),
		fmt.Sprint("--runtime-config=api/alpha=", Alpha()),
		// This namespace has neither DNS nor kube-proxy: reach kubelets and webhooks by address.
		"--kubelet-preferred-address-types=InternalIP", "--enable-aggregator-routing",
	); err != nil {
		return err
	}
	if err := c.await(ctx, "the API server", func(ctx context.Context) error {
		// The server makes its own certificate as it starts.
		if err := c.writeKubeconfigs(accounts); err != nil {
			return err
		}
		_, err := c.Kubectl(ctx, "", "get", "--raw=/readyz")
		return err
	}); err != nil {
		return err
	}
	common := []string{"--kubeconfig=" + controlPlaneKubeconfig, "--leader-elect=false", "--secure-port=0", featureGates()}
	if err := c.serveKubernetes("kube-scheduler", common...); err != nil {
		return err
	}
	return c.serveKubernetes("kube-controller-manager", append(common, "--root-ca-file="+certificateFile,
		"--node-monitor-grace-period=10m", // guests stall when the host is busy
	)...)
}

func (c *Cluster) serveKubernetes(program string, args ...string) error {
	return c.serve(c.running, program, filepath.Join(c.Bin, program), args...)
}

// forward returns a loopback address of the host that leads to target, in the lab's namespace.
func (l *Lab) forward(ctx context.Context, target string) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("listen for kubectl: %w", err)
	}
	context.AfterFunc(l.running, func() { _ = listener.Close() })
	ns := l.spawner.ns
	go func() {
		for {
			outside, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer outside.Close()
				inside, err := ns.dial(l.running, target)
				if err != nil {
					return
				}
				go func() {
					defer inside.Close()
					_, _ = io.Copy(inside, outside)
				}()
				_, _ = io.Copy(outside, inside)
			}()
		}
	}()
	return listener.Addr().String(), nil
}
