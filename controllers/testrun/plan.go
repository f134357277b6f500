package testrun

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/plan"
)

const (
	// planVersion must rise whenever the same plan would give other parts.
	planVersion = 3
	// maxPlanBytes is what fits in a report of 512 KiB, as base64.
	maxPlanBytes         = 380 << 10
	maxExpandedPlanBytes = 64 << 20
	// resultsPerPart keeps a report below 512 KiB, given maxMessageBytes and the longest names.
	resultsPerPart = 120
)

// testPlan is all that a test learns from the cluster at its start. Its rounds follow from it.
type testPlan struct {
	Version     int             `json:"version"`
	Start       time.Time       `json:"start"`
	Pool        string          `json:"pool"`
	HostNetwork bool            `json:"hostNetwork"`
	Peers       int             `json:"peers"`
	Cross       bool            `json:"cross"`
	Duration    time.Duration   `json:"duration"`
	Tests       []v1alpha1.Test `json:"tests"`
	Ports       []plan.Port     `json:"ports"`
	// Revised is set in a plan that has replaced the first.
	Revised bool `json:"revised,omitempty"`
	// Pairs holds indexes into Ports, if the test lists its pairs.
	Pairs [][2]int `json:"pairs"`
	// Missed lists the nodes that should have been tested. With any, the test cannot pass.
	Missed []v1alpha1.NotTested `json:"missed"`
	// Excused lists the nodes that were left out on purpose, such as cordoned ones that no one asked for.
	Excused []v1alpha1.NotTested `json:"excused"`

	// portless lists the matching nodes that have never had a port in the pool. It is not stored.
	portless []string
}

// rounds returns one pass through p.
func (p *testPlan) rounds() ([]plan.Round, error) {
	if len(p.Pairs) == 0 {
		return plan.Rounds(p.Ports, plan.Options{Peers: p.Peers, Tests: len(p.Tests), Cross: p.Cross})
	}
	pairs := make([]plan.Pair, len(p.Pairs))
	for i, ends := range p.Pairs {
		if min(ends[0], ends[1]) < 0 || max(ends[0], ends[1]) >= len(p.Ports) {
			return nil, errors.New("a pair names a port that is not in the plan")
		}
		pairs[i] = plan.Pair{A: p.Ports[ends[0]], B: p.Ports[ends[1]]}
	}
	return plan.Schedule(slices.Values(pairs), len(p.Tests))
}

// nodes returns the sorted names of the nodes that may take part.
func (p *testPlan) nodes() []string { return nodesOf(p.Ports) }

func (p *testPlan) portCount(node string) int {
	count := 0
	for i := range p.Ports {
		if p.Ports[i].Node == node {
			count++
		}
	}
	return count
}

func nodesOf(ports []plan.Port) []string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = port.Node
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// portsOf returns the ports that do take part, in no order.
func portsOf(rounds []plan.Round) []plan.Port {
	ports := map[v1alpha1.PortRef]plan.Port{}
	for _, round := range rounds {
		for _, pair := range round {
			ports[pair.A.PortRef], ports[pair.B.PortRef] = pair.A, pair.B
		}
	}
	return slices.Collect(maps.Values(ports))
}

func (p *testPlan) deadline(test *v1alpha1.DaplTest) time.Time {
	if seconds := test.Spec.ActiveDeadlineSeconds; seconds > 0 {
		return p.Start.Add(time.Duration(seconds) * time.Second)
	}
	return p.Start.Add(p.Duration + time.Hour)
}

// encode compresses p, so that even a large one is stored by a single write.
func (p *testPlan) encode() ([]byte, error) {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	if err := errors.Join(json.NewEncoder(zip).Encode(p), zip.Close()); err != nil {
		return nil, fmt.Errorf("encode plan: %w", err)
	}
	if out.Len() > maxPlanBytes {
		return nil, fmt.Errorf("a plan for %d ports does not fit in one report; select fewer nodes", len(p.Ports))
	}
	return out.Bytes(), nil
}

func decodePlan(encoded []byte) (*testPlan, error) {
	zip, err := gzip.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return nil, fmt.Errorf("decode plan: %w", err)
	}
	p := &testPlan{}
	if err := json.NewDecoder(io.LimitReader(zip, maxExpandedPlanBytes)).Decode(p); err != nil {
		return nil, fmt.Errorf("decode plan: %w", err)
	}
	if p.Version != planVersion {
		return nil, errors.New("another version of the operator started it, and their results cannot be compared")
	}
	if p.Peers < 1 || len(p.Tests) == 0 {
		return nil, errors.New("decode plan: it has no peers or no tests")
	}
	return p, nil
}
