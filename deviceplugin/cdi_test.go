package deviceplugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	pluginapi "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

func TestACDINameFollowsItsPortToAnotherNode(t *testing.T) {
	resources := newLatest(resourcesOf(t, twoRails(t)))
	spec := &cdiSpec{dir: t.TempDir(), resources: resources}
	grant := func() *pluginapi.ContainerAllocateResponse {
		response, err := (&service{resource: "kubedapl.io/ib", resources: resources, cdi: spec}).Allocate(t.Context(),
			&pluginapi.AllocateRequest{ContainerRequests: []*pluginapi.ContainerAllocateRequest{{DevicesIds: []string{"0000:3b:00.0-p1/0"}}}})
		must(t, err)
		return response.GetContainerResponses()[0]
	}
	wantNode := func(node string) {
		t.Helper()
		file, err := os.ReadFile(filepath.Join(spec.dir, cdiFile))
		must(t, err)
		if !strings.Contains(string(file), `"name":"ib-0000:3b:00.0-p1","containerEdits":{"deviceNodes":[{"path":"/dev/infiniband/`+node) || strings.Contains(string(file), "issm") {
			t.Errorf("want the port on %s, and no issm: %s", node, file)
		}
	}
	wantPaths := func() {
		t.Helper()
		if got := grant(); len(got.GetCdiDevices()) > 0 || len(got.GetDevices()) != 2 {
			t.Errorf("want two device paths, got %v", got)
		}
	}
	wantPaths()

	spec.supported.Store(true)
	if got := grant(); len(got.GetDevices()) > 0 || len(got.GetCdiDevices()) != 1 || got.GetCdiDevices()[0].GetName() != "kubedapl.io/port=ib-0000:3b:00.0-p1" {
		t.Errorf("want one CDI name, got %v", got)
	}
	wantNode("uverbs0")
	resources.set(resourcesOf(t, sysfstest.New(t, adapter("mlx5_0", "0000:af:00.0"), adapter("ibp59s0", "0000:3b:00.0"))))
	must(t, spec.write())
	wantNode("uverbs1")

	t.Log("the name outlasts its port, and opens nothing")
	resources.set(resourcesOf(t, sysfstest.New(t, adapter("mlx5_0", "0000:af:00.0"))))
	must(t, spec.write())
	file, err := os.ReadFile(filepath.Join(spec.dir, cdiFile))
	must(t, err)
	if !strings.Contains(string(file), `"name":"ib-0000:3b:00.0-p1","containerEdits":{"env":["`+missingVariable+`"]}`) {
		t.Errorf("got %s", file)
	}

	resources.set(resourcesOf(t, twoRails(t)))
	must(t, os.RemoveAll(spec.dir))
	wantPaths()
}

func TestWhichRuntimesHaveCDI(t *testing.T) {
	for runtime, want := range map[string]bool{
		"containerd://2.0.0": true, "containerd://2.1.4-k3s1": true, "cri-o://1.30.2": true,
		"containerd://1.7.27": false, "docker://28.1.1": false, "": false,
	} {
		if hasCDI(runtime) != want {
			t.Errorf("%q: want %t", runtime, want)
		}
	}
}

func TestOnlyAProbeGetsTheHostsCounters(t *testing.T) {
	resources := newLatest(resourcesOf(t, twoRails(t)))
	spec := &cdiSpec{dir: t.TempDir(), resources: resources}
	grant := func(resource corev1.ResourceName) *pluginapi.ContainerAllocateResponse {
		response, err := (&service{resource: resource, resources: resources, cdi: spec}).Allocate(t.Context(),
			&pluginapi.AllocateRequest{ContainerRequests: []*pluginapi.ContainerAllocateRequest{{DevicesIds: []string{"all/0"}}}})
		must(t, err)
		return response.GetContainerResponses()[0]
	}
	const dir = "/sys/devices/pci0000:00/0000:3b:00.0"
	mounts := grant("kubedapl.io/probe").GetMounts()
	if len(mounts) != 2 || mounts[0].GetHostPath() != dir || mounts[0].GetContainerPath() != "/run/kubedapl-host"+dir || !mounts[0].GetReadOnly() {
		t.Errorf("want each adapter's directory, read-only: %v", mounts)
	}
	if mounts := grant("kubedapl.io/ib-all").GetMounts(); len(mounts) > 0 {
		t.Errorf("a workload got %v", mounts)
	}

	spec.supported.Store(true)
	const name = "ib-0000:3b:00.0-p1-counters"
	if probe, workload := grant("kubedapl.io/probe").String(), grant("kubedapl.io/ib-all").String(); !strings.Contains(probe, name) || strings.Contains(workload, name) {
		t.Errorf("want %s only for the probe: %s and %s", name, probe, workload)
	}
	file, err := os.ReadFile(filepath.Join(spec.dir, cdiFile))
	must(t, err)
	if want := name + `","containerEdits":{"mounts":[{"hostPath":"` + dir + `","containerPath":"/run/kubedapl-host` + dir + `","options":["bind","ro",`; !strings.Contains(string(file), want) {
		t.Errorf("want %s in %s", want, file)
	}
}
