package lab

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

//go:embed recipes
var recipes embed.FS

const recipeTimeout = 30 * time.Minute

// An artefact is a folder that the script recipes/NAME.sh fills, once for each
// distinct script and environment. The script runs in a scratch folder, writes
// to $OUT, and finds each artefact that it needs under that one's name, as in $KERNEL.
type artefact struct {
	name  string
	needs []artefact
	env   []string
}

var (
	kernel    = artefact{name: "kernel"}
	rootDisk  = artefact{name: "root", needs: []artefact{kernel}}
	baseImage = artefact{name: "base"}
)

// cachePath joins elem to the folder that holds all that the lab keeps.
func cachePath(elem ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the lab's cache: %w", err)
	}
	cache = filepath.Join(cache, "kubedapl")
	return filepath.Join(cache, filepath.Join(elem...)), os.MkdirAll(cache, 0o750)
}

// get returns the artefact's folder, building it first if the cache lacks it.
func (a artefact) get(ctx context.Context, progress io.Writer) (string, error) {
	script, err := recipes.ReadFile("recipes/" + a.name + ".sh")
	if err != nil {
		return "", err
	}
	env := append([]string(nil), a.env...)
	for _, need := range a.needs {
		dir, err := need.get(ctx, progress)
		if err != nil {
			return "", err
		}
		env = append(env, strings.ToUpper(need.name)+"="+dir)
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q", script, env))
	dir, err := cachePath(fmt.Sprintf("%s-%x", a.name, key[:6]))
	if err != nil {
		return "", err
	}

	lock, err := awaitLock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	defer step(progress, "building %s for the cache, which can take minutes", a.name)()
	// The folder appears whole or not at all.
	partial := dir + ".partial"
	defer os.RemoveAll(partial)
	if err := emptyDir(partial); err != nil {
		return "", err
	}
	if err := runScript(ctx, string(script), append(env, "OUT="+partial), dir+".scratch"); err != nil {
		return "", fmt.Errorf("build %s (`make deps` installs the tools it needs): %w", a.name, err)
	}
	return dir, os.Rename(partial, dir)
}

func emptyDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Mkdir(dir, 0o750)
}

// runScript runs a bash script in the folder scratch, which it makes and removes.
func runScript(ctx context.Context, script string, env []string, scratch string) error {
	ctx, cancel := context.WithTimeout(ctx, recipeTimeout)
	defer cancel()
	if err := emptyDir(scratch); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	args := []string{"bash", "-euo", "pipefail", "-c", script}
	if os.Geteuid() == 0 {
		// Scripts make chroots. In namespaces of their own, neither a mount
		// nor a process outlives them, however they end.
		args = append([]string{"unshare", "--mount-proc", "--pid", "--kill-child"}, args...)
	}
	runtime.LockOSThread() // Pdeathsig fires when the parent thread ends
	defer runtime.UnlockOSThread()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = scratch
	cmd.Env = append(append(os.Environ(), env...), "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	_, err := runHost(cmd)
	return err
}
