package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/node/sysfs"
)

func TestDevicesThatWereNotGranted(t *testing.T) {
	tree := sysfstest.New(t)
	for i := range 4 {
		tree.Add(sysfstest.Device{Name: fmt.Sprint("mlx5_", i), Parent: fmt.Sprintf("0000:%d0:00.0", i), Ports: []sysfstest.Files{sysfstest.IB()}})
	}
	tree.Remove("dev/infiniband/uverbs3")
	root := sysfs.Dir(tree.Root)

	got := checkGrant(root, []string{"KUBEDAPL_PORTS_IB=mlx5_0:1", "KUBEDAPL_PORTS_IBAUX=mlx5_2:1", "NCCL_IB_HCA=mlx5_1:1"})
	if len(got) != 2 || got[0].Severity != provider.Warning || !strings.HasSuffix(got[0].Message, "every device: mlx5_1") ||
		got[1].Severity != provider.OK || !strings.HasSuffix(got[1].Message, "lists them: mlx5_3") {
		t.Errorf("want a warning about mlx5_1 and a note about mlx5_3, got %+v", got)
	}
	if got := checkGrant(root, []string{"KUBEDAPL_PORTS_IB=mlx5_0:1,mlx5_1:1,mlx5_2:1,mlx5_3:1"}); got != nil {
		t.Errorf("with every device granted: %+v", got)
	}
	if got := checkGrant(root, []string{"HOME=/"}); got != nil {
		t.Errorf("outside Kubernetes: %+v", got)
	}
}
