package lab

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

const (
	// workloadImage is the name that the manifests in examples/recipes use.
	workloadImage   = "rdma-workload:1"
	workloadArchive = "workload.tar"
)

// importOnce imports the archive $1 unless the file $2 records that this was done.
const importOnce = `[ -e "$2" ] || { ctr --namespace=k8s.io images import --local "$1"; touch "$2"; }`

// LoadWorkloadImage gives the nodes the image of examples/recipes/Dockerfile, and returns its name.
// The image has Debian's Open MPI, libfabric, UCX and perftest, none of our programs, and runs as UID 1000.
// Nodes that already have it do not unpack it again.
func (c *Cluster) LoadWorkloadImage(ctx context.Context) (name string, err error) {
	dockerfile, err := os.ReadFile(filepath.Join(c.Checkout, "examples", "recipes", "Dockerfile"))
	if err != nil {
		return "", err
	}
	dir, err := artefact{
		name: "workload", needs: []artefact{baseImage},
		env: []string{"NAME=" + workloadImage, "DOCKERFILE=" + string(dockerfile)},
	}.get(ctx, c.progress)
	if err != nil {
		return "", err
	}
	shared := filepath.Join(c.Share, workloadArchive)
	_ = os.Remove(shared) // that of an earlier call; Link reports one that stays
	if err := os.Link(filepath.Join(dir, workloadArchive), shared); err != nil {
		return "", fmt.Errorf("share the workload image: %w", err)
	}

	defer step(c.progress, "loading the workload image")()
	ctx, cancel := context.WithTimeout(ctx, recipeTimeout)
	defer cancel()
	record := path.Join("/var/lib/containerd", filepath.Base(dir)) // on the disk that holds the images
	if err := c.eachGuest(ctx, func(ctx context.Context, g *Guest) error {
		_, err := g.Exec(ctx, "sh", "-ec", importOnce, "sh", path.Join(ShareMount, workloadArchive), record)
		return err
	}); err != nil {
		return "", fmt.Errorf("load the workload image: %w", err)
	}
	return workloadImage, nil
}
