package verbs

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

func TestHiddenDeviceIsExplainedAtEachStep(t *testing.T) {
	m := hostRoot(t.TempDir())
	add := func(path, content string) {
		t.Helper()
		if err := os.MkdirAll(filepath.Dir(m.path(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(m.path(path), []byte(content+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	wantFault(t, m.explainNoDevices(), syscall.ENODEV, "no RDMA device")

	add("sys/class/infiniband/a_0/node_type", "1: CA")
	wantFault(t, m.explainUnlisted("bnxt_re0"), syscall.ENODEV, "the kernel has a_0")

	add("sys/class/infiniband/bnxt_re0/device/vendor", "0x14e4")
	wantFault(t, m.explainUnlisted("bnxt_re0"), syscall.ENODEV, "ib_uverbs")

	add("sys/class/infiniband_verbs/uverbs3/ibdev", "bnxt_re0")
	add("sys/class/infiniband_verbs/uverbs3/abi_version", "6")
	wantFault(t, m.explainUnlisted("bnxt_re0"), syscall.ENODEV, "/dev/infiniband/uverbs3 is missing")

	add("dev/infiniband/uverbs3", "")
	if err := os.Symlink("../drivers/bnxt_en", m.path("sys/class/infiniband/bnxt_re0/device/driver")); err != nil {
		t.Fatal(err)
	}
	wantFault(t, m.explainUnlisted("bnxt_re0"), transport.ErrNoDriver, "kernel driver bnxt_en (ABI 6)")
	wantFault(t, m.explainNoDevices(), transport.ErrNoDriver, "bnxt_re0")
}
