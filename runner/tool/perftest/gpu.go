package perftest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/perftest"
	"github.com/kubedapl/kubedapl/node/sysfs"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

// gpuAssignment gives each port a GPU for the life of the runner. Ports that are equally near to several take
// different ones, since all rails run at once and would otherwise share one GPU's PCIe link.
type gpuAssignment struct {
	mu     sync.Mutex
	byPort map[sysfs.Dir]string
	users  map[string]int
}

// option returns the one that puts a port's buffers on a GPU.
func (a *gpuAssignment) option(gpu int, port sysfs.Port) (string, error) {
	if gpu != perftest.NearestGPU {
		return fmt.Sprint("--use_cuda=", gpu), nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byPort == nil {
		a.byPort, a.users = map[sysfs.Dir]string{}, map[string]int{}
	}
	if a.byPort[port.Dir] == "" {
		nearest := port.Device().NearestCUDAGPUs()
		if len(nearest) == 0 {
			return "", runnerapi.OpenFailure(cause.GPUMemory, errors.New("the runner has no NVIDIA GPU; ask for the node's GPUs in runner.resources"))
		}
		chosen := slices.MinFunc(nearest, func(x, y string) int { return cmp.Compare(a.users[x], a.users[y]) })
		a.byPort[port.Dir] = chosen
		a.users[chosen]++
	}
	return "--use_cuda_bus_id=" + a.byPort[port.Dir], nil
}
