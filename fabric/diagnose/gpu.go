package diagnose

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/counter"
	"github.com/kubedapl/kubedapl/internal/linkstate"
)

// fromGPU reports whether a run is evidence only about the way to a GPU. One in which a link failed is the port's, whatever its memory.
func fromGPU(result *v1alpha1.Result) bool {
	if result.Memory != v1alpha1.MemoryGPU {
		return false
	}
	return result.Outcome != v1alpha1.OutcomeFailed || result.Cause != cause.LinkDown && !linkTrouble(&result.ClientPort) && !linkTrouble(&result.ServerPort)
}

func linkTrouble(facts *v1alpha1.PortFacts) bool {
	for name := range facts.Errors {
		if counter.KindOf(name) == counter.Physical {
			return true
		}
	}
	return facts.State != "" && !linkstate.IsActive(facts.State)
}

// gpuPaths diagnoses the runs from GPU memory, once f has those from host memory. They are kept apart because
// they also cross PCIe switches and the GPU's driver, and so are no evidence about a port or a cable.
func (f *fabric) gpuPaths(results []v1alpha1.Result) *fabric {
	if !slices.ContainsFunc(results, func(result v1alpha1.Result) bool { return fromGPU(&result) }) {
		return nil
	}
	ports, explained := map[v1alpha1.PortRef]*port{}, map[[2]v1alpha1.PortRef]*fault{}
	for _, p := range f.ports {
		ports[p.PortRef] = p
	}
	for _, r := range f.runs {
		if r.fault != nil && (r.Outcome != v1alpha1.OutcomePassed || r.client.fault != nil || r.server.fault != nil) {
			explained[[2]v1alpha1.PortRef{r.Client, r.Server}], explained[[2]v1alpha1.PortRef{r.Server, r.Client}] = r.fault, r.fault
		}
	}
	explanation := func(result *v1alpha1.Result) *fault {
		return explained[[2]v1alpha1.PortRef{result.Client, result.Server}]
	}
	for i := range results {
		result := &results[i]
		if bad := result.Outcome == v1alpha1.OutcomeFailed || result.Outcome == v1alpha1.OutcomeSlow; bad && fromGPU(result) && explanation(result) != nil {
			explanation(result).finding.count(result)
		}
	}
	gpu := newFabric(results, func(result *v1alpha1.Result) bool {
		return fromGPU(result) && explanation(result) == nil
	})
	gpu.host = f
	gpu.diagnose()

	unproven := func(p *port) bool {
		host := ports[p.PortRef]
		return host == nil || !host.proof.reached || gpu.lineRate && !host.proof.fast()
	}
	// The runs from host memory already show what a link or a node lacks.
	gpu.faults = filter(gpu.faults, func(found *fault) bool { return found.kind != v1alpha1.FindingPortMissing })
	for _, found := range filter(gpu.faults, func(found *fault) bool { return !found.stopped && found.kind != v1alpha1.FindingInconclusive }) {
		if out := found.finding; slices.ContainsFunc(found.ports, unproven) {
			out.Kind = v1alpha1.FindingInconclusive
		} else {
			out.Kind, out.Cause = v1alpha1.FindingGPUPath, cause.GPUMemory
		}
	}
	return gpu
}
