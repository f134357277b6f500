package simulate

import (
	"math"

	"github.com/kubedapl/kubedapl/fabric/plan"
)

// flowsPerRun is the number of connections of a bandwidth test.
const flowsPerRun = 4

// An uplink is one direction of the cable between a leaf and a spine.
type uplink struct {
	rail        int32
	leaf, spine int
	down        bool
}

// share returns the bandwidth that the switches leave for each of some runs that go on at once.
// Flows share each uplink equally, and a flow gets its share of the fuller of its two.
func (f *Fabric) share(runs []plan.Direction) []float64 {
	spines := max(1, int(math.Round(float64(f.LeafSize)/f.Oversubscription)))
	capacity := float64(f.LeafSize) / f.Oversubscription * linkRate * efficiency
	if f.ECMP {
		capacity /= float64(spines)
	} else {
		spines = 1
	}
	load, flows := map[uplink]float64{}, make([][][2]uplink, len(runs))
	for i, run := range runs {
		from, to := f.ports[run.Client.PortRef].leaf, f.ports[run.Server.PortRef].leaf
		if from == to {
			continue
		}
		for range flowsPerRun {
			spine := f.random.IntN(spines)
			path := [2]uplink{{run.Client.Rail, from, spine, false}, {run.Server.Rail, to, spine, true}}
			load[path[0]]++
			load[path[1]]++
			flows[i] = append(flows[i], path)
		}
	}
	rates := make([]float64, len(runs))
	for i, paths := range flows {
		if paths == nil {
			rates[i] = math.Inf(1)
		}
		for _, path := range paths {
			rates[i] += capacity / max(load[path[0]], load[path[1]])
		}
	}
	return rates
}
