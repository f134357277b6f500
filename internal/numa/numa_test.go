package numa

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

func affinity(t *testing.T) (cpus unix.CPUSet) {
	t.Helper()
	if err := unix.SchedGetaffinity(0, &cpus); err != nil {
		t.Error(err)
	}
	return cpus
}

// oneProcessor returns a processor that the test may use, of at least two.
func oneProcessor(t *testing.T) (number string, alone unix.CPUSet) {
	t.Helper()
	allowed := affinity(t)
	if allowed.Count() < 2 {
		t.Skip("the test needs two processors")
	}
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	alone.Set(cpu)
	return strconv.Itoa(cpu), alone
}

// fakeSysfs has an adapter, a subfunction of it and a software device.
func fakeSysfs(t *testing.T, node, cpulist string) string {
	t.Helper()
	root := t.TempDir()
	err := errors.Join(
		os.MkdirAll(root+"/devices/0000:18:00.0/mlx5_core.sf.4", 0o755),
		os.MkdirAll(root+"/devices/system/node/node1", 0o755),
		os.WriteFile(root+"/devices/0000:18:00.0/numa_node", []byte(node+"\n"), 0o644),
		os.WriteFile(root+"/devices/system/node/node1/cpulist", []byte(cpulist+"\n"), 0o644),
	)
	for device, parent := range map[string]string{"mlx5_0": "0000:18:00.0", "mlx5_4": "0000:18:00.0/mlx5_core.sf.4", "rxe0": ""} {
		folder := filepath.Join(root, "class/infiniband", device)
		err = errors.Join(err, os.MkdirAll(folder, 0o755))
		if parent != "" {
			err = errors.Join(err, os.Symlink("../../../devices/"+parent, folder+"/device"))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestOf(t *testing.T) {
	cpu, alone := oneProcessor(t)
	const absent = "1020-1023"
	for name, c := range map[string]struct {
		device, node, cpulist string
		want                  unix.CPUSet
	}{
		"an adapter, within the cpuset": {"mlx5_0", "1", cpu + "," + absent, alone},
		"a subfunction":                 {"mlx5_4", "1", cpu, alone},
		"a software device":             {device: "rxe0", node: "1", cpulist: cpu},
		"an unknown node":               {device: "mlx5_0", node: "-1", cpulist: cpu},
		"a node without a folder":       {device: "mlx5_0", node: "2", cpulist: cpu},
		"a node without processors":     {device: "mlx5_0", node: "1"},
		"a node outside the cpuset":     {device: "mlx5_0", node: "1", cpulist: absent},
		"the only node":                 {device: "mlx5_0", node: "1", cpulist: "0-1023"},
		"a malformed list":              {device: "mlx5_0", node: "1", cpulist: cpu + ",x"},
	} {
		if got := Of(fakeSysfs(t, c.node, c.cpulist), c.device); got.cpus != c.want {
			t.Errorf("%s: got %d processors, want %d", name, got.Processors(), c.want.Count())
		}
	}
}

func TestListsParse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var want unix.CPUSet
		var parts []string
		for first := random.IntN(100); first < 900; first += 20 + random.IntN(300) {
			last, part := first+random.IntN(2)*random.IntN(16), strconv.Itoa(first)
			if last > first {
				part += "-" + strconv.Itoa(last)
			}
			for cpu := first; cpu <= last; cpu++ {
				want.Set(cpu)
			}
			parts = append(parts, part)
		}
		if list := strings.Join(parts, ","); parseList(list) != want {
			t.Fatalf("%s is misread", list)
		}
	}
}

func TestRunConfinesOnlyItsWork(t *testing.T) {
	cpu, alone := oneProcessor(t)
	allowed, failure := affinity(t), errors.New("from the work")
	err := Of(fakeSysfs(t, "1", cpu), "mlx5_0").Run(func() error {
		// These need new threads, which would inherit the affinity of one that started them.
		var locked, ended sync.WaitGroup
		for range 16 {
			locked.Add(1)
			ended.Go(func() {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
				if affinity(t) != allowed {
					t.Error("another goroutine is confined")
				}
				locked.Done()
				locked.Wait()
			})
		}
		ended.Wait()
		if affinity(t) != alone {
			t.Error("the work is not confined")
		}
		return failure
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v, want %v", err, failure)
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		var cpus unix.CPUSet
		if id, _ := strconv.Atoi(thread.Name()); unix.SchedGetaffinity(id, &cpus) == nil && cpus != allowed {
			t.Errorf("thread %d is still confined", id)
		}
	}
}

func TestRunWorksWhereAffinityIsRefused(t *testing.T) {
	allowed, ran := affinity(t), false
	_ = Node{parseList("1023")}.Run(func() error {
		ran = affinity(t) == allowed
		return nil
	})
	if !ran {
		t.Error("the work did not run, or ran confined")
	}
}
