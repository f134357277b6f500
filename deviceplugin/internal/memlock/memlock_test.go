package memlock

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"path/filepath"
	"testing"

	"github.com/containerd/nri/pkg/api"
	"golang.org/x/sys/unix"
)

func TestOnlyContainersWithRDMADevicesAreLifted(t *testing.T) {
	holding := func(path string, limits ...*api.POSIXRlimit) *api.Container {
		return &api.Container{Rlimits: limits, Linux: &api.LinuxContainer{Devices: []*api.LinuxDevice{{Path: "/dev/null"}, {Path: path}}}}
	}
	for name, tc := range map[string]struct {
		container *api.Container
		lifted    bool
	}{
		"a verbs node":           {holding("/dev/infiniband/uverbs12"), true},
		"and another limit":      {holding("/dev/infiniband/uverbs0", &api.POSIXRlimit{Type: "RLIMIT_NOFILE"}), true},
		"another plugin's limit": {holding("/dev/infiniband/uverbs0", &api.POSIXRlimit{Type: rlimit, Hard: 1 << 30}), false},
		"the runtime's default":  {holding("/dev/infiniband/uverbs0", &api.POSIXRlimit{Type: rlimit, Soft: 8 << 20, Hard: 8 << 20}), true},
		"a GPU":                  {holding("/dev/nvidia0"), false},
		"nothing at all":         {nil, false},
	} {
		adjustment, _, err := (&handler{inherited: unix.Rlimit{Cur: 8 << 20, Max: 8 << 20}}).CreateContainer(t.Context(), nil, tc.container)
		limits := adjustment.GetRlimits()
		lifted := len(limits) == 1 && limits[0].GetType() == "RLIMIT_MEMLOCK" && limits[0].GetSoft() == math.MaxUint64 && limits[0].GetHard() == math.MaxUint64
		if err != nil || lifted != tc.lifted || !lifted && adjustment != nil {
			t.Errorf("%s: got %v, %v", name, adjustment, err)
		}
	}
}

func TestARuntimeThatIgnoresLimitsIsRefused(t *testing.T) {
	for runtime, works := range map[[2]string]bool{
		{"containerd", "v1.7.6"}: false, {"containerd", "1.7.7-k3s1"}: true, {"containerd", "2.4.2+unknown"}: true,
		{"cri-o", "1.28.4"}: false, {"cri-o", "1.29.0"}: true, {"other", ""}: true,
	} {
		var refused error
		h := &handler{refuse: func(err error) { refused = err }}
		if _, err := h.Configure(t.Context(), "", runtime[0], runtime[1]); (err == nil) != works || (refused == nil) != works {
			t.Errorf("%v gave %v", runtime, err)
		}
	}
}

func TestAMissingSocketIsReported(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got error
	Run(ctx, filepath.Join("/nonexistent", "nri.sock"), func(err error) {
		got = err
		stop()
	})
	if !errors.Is(got, fs.ErrNotExist) {
		t.Errorf("got %v", got)
	}
}
