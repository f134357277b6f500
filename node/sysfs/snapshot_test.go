package sysfs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

// snapshotText returns the bytes of the tar archive, which has both names and contents in the clear.
func snapshotText(ctx context.Context, t *testing.T, root string, timeout time.Duration) (text string, incomplete error) {
	t.Helper()
	snapshot, err := sysfs.TakeSnapshot(ctx, root, timeout)
	if err != nil {
		t.Fatal(err)
	}
	var packed bytes.Buffer
	if err := snapshot.Write(&packed); err != nil {
		t.Fatal(err)
	}
	unpacked, err := gzip.NewReader(&packed)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	return string(data), snapshot.Incomplete
}

func TestASnapshotHoldsOnlyWhatDescribesPorts(t *testing.T) {
	const planted = "planted"
	tree := sysfstest.New(t, sysfstest.Device{
		Name: "mlx5_0", Parent: "0000:3b:00.0",
		Ports: []sysfstest.Files{sysfstest.IB().With(sysfstest.Files{"counters/symbol_error": "4242", "hw_counters/out_of_buffer": "5353", "pkeys/1": "0x8007"})},
		Files: sysfstest.Files{"node_desc": planted, "device/vpd": "SN " + planted, "device/config": planted, "device/net/ib0/ifalias": planted},
	}, sysfstest.Device{
		Name: "mlx5_1", Parent: "0000:3b:00.2", Files: sysfstest.Files{"device/physfn": ""},
		Ports: []sysfstest.Files{sysfstest.IB().With(sysfstest.Files{"counters/symbol_error": planted})},
	})
	for _, name := range []string{"etc/shadow", "sys/firmware/ibft/target0/chap-secret", "dev/infiniband/uverbs0", "sys/class/net/" + planted + "/mtu", "proc/net/tcp"} {
		tree.Write(name, planted)
	}
	tree.Write("proc/net/route", planted+"\t0001000A\t0100000A\t0003\t0\t0\t0\t00FFFFFF\t0\t0\t0")
	if err := os.Symlink("../../../../../../etc/shadow", filepath.Join(tree.Root, "sys/class/infiniband/mlx5_0/fw_ver")); err != nil {
		t.Fatal(err)
	}
	text, incomplete := snapshotText(t.Context(), t, tree.Root, time.Minute)
	if at := strings.Index(text, planted); at >= 0 || incomplete != nil {
		t.Errorf("got %v, and a planted word in %q", incomplete, strings.ReplaceAll(text[max(0, at-600):at+1], "\x00", ""))
	}
	for _, want := range []string{"4242", "5353", "0x8007", "dev/infiniband/uverbs0"} {
		if !strings.Contains(text, want) {
			t.Errorf("the snapshot lacks %s", want)
		}
	}
}

func TestASnapshotGoesOnWithoutAHungAdapter(t *testing.T) {
	tree := sysfstest.New(t,
		sysfstest.Device{Name: "hung", Parent: "0000:3b:00.0", Files: sysfstest.Files{"board_id": "MT_HUNG"}, Ports: []sysfstest.Files{sysfstest.IB()}},
		sysfstest.Device{Name: "well", Parent: "0000:5e:00.0", Files: sysfstest.Files{"fw_ver": "28.41.1000"}, Ports: []sysfstest.Files{sysfstest.IB()}})
	const state = "sys/class/infiniband/hung/ports/1/state"
	tree.Remove(state)
	if err := unix.Mkfifo(filepath.Join(tree.Root, state), 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(filepath.Join(tree.Root, state), os.O_RDWR, 0) // a read waits until this is closed
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()

	text, incomplete := snapshotText(t.Context(), t, tree.Root, 3*time.Second)
	if incomplete == nil || !strings.HasPrefix(incomplete.Error(), "hung did not answer") {
		t.Errorf("got %v, want the hung adapter named", incomplete)
	}
	if !strings.Contains(text, "MT_HUNG") || !strings.Contains(text, "28.41.1000") {
		t.Error("the snapshot lacks the hung adapter's model, or the other's firmware")
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, incomplete := snapshotText(ended, t, tree.Root, time.Hour); incomplete == nil || !strings.Contains(incomplete.Error(), "hung, well did not") {
		t.Errorf("with no time left, got %v", incomplete)
	}
}
