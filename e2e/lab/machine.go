package lab

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// guestFiles appear in each guest under /boot.
//
//go:embed guest
var guestFiles embed.FS

// A machine is what the guests' QEMU command lines have in common.
type machine struct {
	kernelDir string
	rootDisk  string
	boot      string
	share     string
	checkout  string
}

// A drive is a raw disk image. The guest's writes reach it only if it is kept.
type drive struct {
	file string
	keep bool
}

func (l *Lab) prepareMachine(ctx context.Context) error {
	if l.machine != nil {
		return nil
	}
	kernelDir, err := kernel.get(ctx, l.progress)
	if err != nil {
		return err
	}
	rootDir, err := rootDisk.get(ctx, l.progress)
	if err != nil {
		return err
	}
	m := &machine{
		kernelDir: kernelDir, rootDisk: filepath.Join(rootDir, "root.img"),
		boot: l.path("boot"), share: l.Share, checkout: l.Checkout,
	}
	files, err := fs.Sub(guestFiles, "guest")
	if err != nil {
		return err
	}
	if err := os.CopyFS(m.boot, files); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(m.boot, "checkout"), []byte(l.Checkout+"\n"), 0o600); err != nil {
		return err
	}
	if _, err := l.Go(ctx, "build", "-o", m.boot, "./e2e/cmd/guest-agent"); err != nil {
		return fmt.Errorf("build the guest agent: %w", err)
	}
	l.machine = m
	return nil
}

// bootGuest starts a guest that runs until lifetime ends, and waits for it to take commands.
func (l *Lab) bootGuest(ctx, lifetime context.Context, g *Guest, drives []drive) error {
	if err := g.ns.ip(ctx, g.taps()); err != nil {
		return fmt.Errorf("plug in %s: %w", g.Name, err)
	}
	if err := l.serve(lifetime, g.Name, "qemu-system-x86_64", l.machine.args(g, drives)...); err != nil {
		return err
	}
	return l.await(ctx, g.Name+" to boot", func(ctx context.Context) error {
		_, err := g.Exec(ctx, "true")
		return err
	})
}

// Go runs the go command in the checkout and returns its standard output.
func (l *Lab) Go(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = l.Checkout
	out, err := runHost(cmd)
	if err != nil {
		err = fmt.Errorf("go %s: %w", strings.Join(args, " "), err)
	}
	return out, err
}

const kernelOptions = "console=ttyS0 quiet panic=-1 net.ifnames=0" +
	// These checks misfire when the host is busy.
	" no_timer_check tsc=reliable nowatchdog" +
	// With random addresses, QEMU would translate a program again each time it starts.
	" norandmaps" +
	// Hardening and accounting are slow under emulation, and guard nothing here.
	" mitigations=off init_on_alloc=0 hardened_usercopy=off randomize_kstack_offset=off" +
	" lsm=capability audit=0 psi=0 cryptomgr.notests"

func (m *machine) args(g *Guest, drives []drive) []string {
	// Five-level paging only lengthens each emulated page walk. QEMU 7.2 can leave rubbish in the
	// flags after cmpxchg16b, and an interrupt just then crashes the kernel's allocator.
	args := []string{"-accel", "tcg", "-cpu", "max,la57=off,cx16=off"}
	if os.Getenv("LAB_KVM") == "1" {
		args = []string{"-accel", "kvm", "-cpu", "host"}
	}
	args = append(args,
		"-name", g.Name, "-machine", "q35,sata=off", "-smp", "1", "-m", "2048",
		"-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-qmp", "unix:"+g.monitorSocket()+",server=on,wait=off",
		"-kernel", filepath.Join(m.kernelDir, "vmlinuz"), "-initrd", filepath.Join(m.kernelDir, "initrd"),
		"-append", fmt.Sprintf("%s LAB_GUEST=%d LAB_IPV6=%s", kernelOptions, g.number, byFamily("0", "1")),
		"-virtfs", "local,security_model=none,mount_tag=boot,readonly=on,path="+escape(m.boot),
		"-virtfs", "local,security_model=none,mount_tag=checkout,readonly=on,multidevs=remap,path="+escape(m.checkout),
		"-virtfs", "local,security_model=none,mount_tag=share,multidevs=remap,path="+escape(m.share),
	)
	for _, d := range append([]drive{{file: m.rootDisk}}, drives...) {
		args = append(args, "-drive", fmt.Sprintf("if=virtio,format=raw,cache=unsafe,snapshot=%t,file.locking=off,file.filename=%s", !d.keep, escape(d.file)))
	}
	for _, rail := range rails {
		args = append(args,
			"-netdev", fmt.Sprintf("tap,id=%s,ifname=%s,script=no,downscript=no", rail.Name, rail.tap(g)),
			"-device", fmt.Sprintf("virtio-net-pci,netdev=%s,romfile=,mac=52:54:00:00:%02x:%02x", rail.Name, rail.subnet, g.number))
	}
	return args
}

// escape quotes a value in one of QEMU's comma-separated options.
func escape(value string) string { return strings.ReplaceAll(value, ",", ",,") }
