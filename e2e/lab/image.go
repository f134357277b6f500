package lab

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
)

// imageArchive is the image's file in the shared folder.
const imageArchive = "image.tar"

//go:embed image.sh
var imageScript string

// buildImage builds the source tree in dir. An empty tag means that of its chart.
func (c *Cluster) buildImage(ctx context.Context, dir, tag string) error {
	base, err := baseImage.get(ctx, c.progress)
	if err != nil {
		return err
	}
	script, err := os.ReadFile(filepath.Join(c.Checkout, "hack", "build-rdma-core.sh"))
	if err != nil {
		return err
	}
	rdmaCore, err := artefact{name: "rdma-core", env: []string{"SCRIPT=" + string(script)}}.get(ctx, c.progress)
	if err != nil {
		return err
	}
	defer step(c.progress, "building the image")()
	env := []string{"CHECKOUT=" + dir, "TAG=" + tag, "BASE=" + base, "RDMA_CORE=" + rdmaCore, "ARCHIVE=" + filepath.Join(c.Share, imageArchive)}
	if err := runScript(ctx, imageScript, env, c.path("image")); err != nil {
		return fmt.Errorf("build the image: %w", err)
	}
	return nil
}

// ReloadImage builds the image again and replaces the nodes' copy. Pods that
// are running keep the old one.
func (c *Cluster) ReloadImage(ctx context.Context) error { return c.LoadImage(ctx, c.Checkout, "") }

// LoadImage builds the source tree in dir, and gives the nodes its image as kubedapl:TAG.
func (c *Cluster) LoadImage(ctx context.Context, dir, tag string) error {
	if err := c.buildImage(ctx, dir, tag); err != nil {
		return err
	}
	defer step(c.progress, "loading the image")()
	ctx, cancel := context.WithTimeout(ctx, recipeTimeout)
	defer cancel()
	return c.eachGuest(ctx, func(ctx context.Context, g *Guest) error {
		_, err := g.Exec(ctx, "ctr", "--namespace=k8s.io", "images", "import", "--local", path.Join(ShareMount, imageArchive))
		return err
	})
}

// imageDrive returns a disk for /var/lib/containerd that holds the image.
// Unpacking is the slowest thing that a node does under emulation, so one spare
// guest does it for all, and only when the image has changed.
func (c *Cluster) imageDrive(ctx context.Context, tools drive) (drive, error) {
	archive, err := os.ReadFile(filepath.Join(c.Share, imageArchive))
	if err != nil {
		return drive{}, err
	}
	dir, err := cachePath("images")
	if err != nil {
		return drive{}, err
	}
	key := sha256.Sum256(append(archive, tools.file...))
	unpacked := drive{file: filepath.Join(dir, fmt.Sprintf("%x.img", key[:6]))}
	if _, err := os.Stat(unpacked.file); err == nil {
		return unpacked, nil
	}

	if err := c.prepareMachine(ctx); err != nil {
		return drive{}, err
	}
	defer step(c.progress, "unpacking the image")()
	partial := drive{file: filepath.Join(dir, "partial"), keep: true}
	if err := errors.Join(emptyDir(dir), os.WriteFile(partial.file, nil, 0o600), os.Truncate(partial.file, 8<<30)); err != nil {
		return drive{}, err
	}
	if _, err := runHost(exec.CommandContext(ctx, "/sbin/mkfs.ext4", "-q", "-O", "^has_journal,^metadata_csum", partial.file)); err != nil {
		return drive{}, fmt.Errorf("format %s: %w", partial.file, err)
	}
	lifetime, powerOff := context.WithCancel(c.running)
	defer powerOff()
	spare := &Guest{Name: "spare", number: clusterNodes + 1, ns: c.spawner.ns}
	if err := c.bootGuest(ctx, lifetime, spare, []drive{tools, partial}); err != nil {
		return drive{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, recipeTimeout)
	defer cancel()
	if _, err := spare.Exec(ctx, "sh", "/boot/unpack.sh", path.Join(ShareMount, imageArchive)); err != nil {
		return drive{}, err
	}
	return unpacked, os.Rename(partial.file, unpacked.file)
}
