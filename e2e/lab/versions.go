package lab

import (
	"context"
	"io"
	"os"
	"path/filepath"
)

// Versions names a release of Kubernetes, one of Helm and one of containerd.
type Versions struct{ Kubernetes, Helm, Containerd string }

// The lab runs the Newest unless LAB_OLDEST is 1. The Oldest has neither NRI nor CDI turned on.
var (
	Newest = Versions{Kubernetes: "1.34.3", Helm: "4.2.0", Containerd: "2.4.2"}
	Oldest = Versions{Kubernetes: "1.30.3", Helm: "3.15.4", Containerd: "1.7.36"}
)

// Chosen returns the versions that the lab runs.
func Chosen() Versions {
	if os.Getenv("LAB_OLDEST") == "1" {
		return Oldest
	}
	return Newest
}

// AlphaGates are the features of DRA that are off in the newest release here, and on from 1.36.
const AlphaGates = "DRAConsumableCapacity=true,DRADeviceTaints=true,DRAExtendedResource=true,ResourceHealthStatus=true"

// Alpha reports whether the lab turns those on.
func Alpha() bool { return os.Getenv("LAB_ALPHA") == "1" }

func featureGates() string {
	if Alpha() {
		return "--feature-gates=" + AlphaGates
	}
	return "--feature-gates="
}

// KubernetesBin returns a folder with the Kubernetes programs, etcd and helm:
// the one that LAB_KUBERNETES_BIN names, or one in the cache.
func KubernetesBin(ctx context.Context, progress io.Writer) (string, error) {
	if dir := os.Getenv("LAB_KUBERNETES_BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	return Chosen().Bin(ctx, progress)
}

// Bin returns a folder in the cache with the programs of Kubernetes and Helm, and etcd.
func (v Versions) Bin(ctx context.Context, progress io.Writer) (string, error) {
	return artefact{name: "kubernetes", env: []string{"KUBERNETES_VERSION=" + v.Kubernetes, "HELM_VERSION=" + v.Helm}}.get(ctx, progress)
}

// nodeDisk has the kubelet and kube-proxy from the folder bin, and containerd.
func (v Versions) nodeDisk(bin string) artefact {
	containerd := artefact{name: "containerd", env: []string{"CONTAINERD_VERSION=" + v.Containerd}}
	return artefact{name: "node", needs: []artefact{containerd}, env: []string{"KUBERNETES=" + bin}}
}

// PrometheusBin returns a folder in the cache with prometheus and promtool.
func PrometheusBin(ctx context.Context, progress io.Writer) (string, error) {
	return artefact{name: "prometheus"}.get(ctx, progress)
}

// Kueue returns a folder in the cache with the program kueue, its CRDs in crds/ and its webhooks in webhooks.yaml.
func Kueue(ctx context.Context, progress io.Writer) (string, error) {
	return artefact{name: "kueue"}.get(ctx, progress)
}
