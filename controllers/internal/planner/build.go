package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/bounded"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/chunk"
	"github.com/kubedapl/kubedapl/internal/podcheck"
)

// Plan returns the plan that a test would have if it started now. It has no ports if nothing can run.
func (c *Cluster) Plan(spec *v1alpha1.DaplTestSpec) (p *Plan, err error) {
	p = &Plan{
		Start: c.now.Truncate(time.Second), // as status.startTime will hold it
		Pool:  cmp.Or(spec.Pool, c.settings.DefaultPool), Peers: plan.AllPeers, Cross: spec.Rails == v1alpha1.RailsCross,
	}
	if p.Tests, err = plan.TestsOf(spec); err != nil {
		return nil, err
	}
	p.Tests = plan.WithHostMemory(p.Tests)
	if p.Pool == "" {
		p.Pool = c.survey.DefaultPool()
	}
	if peers := cmp.Or(spec.Peers, new(intstr.FromInt32(plan.DefaultPeers))); peers.Type == intstr.Int {
		p.Peers = peers.IntValue()
	}
	if spec.Duration != nil {
		p.Duration = spec.Duration.Duration
	}
	switch {
	case len(spec.Pairs) > 0:
		err = c.listPairs(p, spec)
	case len(spec.NodeNames) > 0:
		err = c.selectNamed(p, spec)
	default:
		err = c.selectByLabel(p, spec)
	}
	if err != nil {
		return nil, err
	}
	p.HostNetwork = p.needsHostNetwork(spec)
	c.noteMissingAdapters(p)
	c.noteWarnings(p)
	return p, nil
}

// needsHostNetwork settles network Auto.
func (p *Plan) needsHostNetwork(spec *v1alpha1.DaplTestSpec) bool {
	if spec.Network != v1alpha1.NetworkAuto {
		return spec.Network == v1alpha1.NetworkHost
	}
	needsAddress := func(port plan.Port) bool { return podcheck.NeedsAddress(asListed(port)) }
	return len(spec.Runner.Interfaces) == 0 && (spec.Provider == v1alpha1.ProviderCMA || slices.ContainsFunc(p.Ports, needsAddress))
}

// noteMissingAdapters keeps a node that has lost an adapter from passing, even if its partners have lost the same.
func (c *Cluster) noteMissingAdapters(p *Plan) {
	noted := sets.New[string]()
	for _, skipped := range p.Missed {
		noted.Insert(skipped.Node)
	}
	for _, ports := range chunk.By(p.Ports, func(port plan.Port) string { return port.Node }) {
		node := ports[0].Node
		if ports[0].Role == plan.PartnerOnly || ports[0].Partial || noted.Has(node) {
			continue
		}
		listed := c.listed(node, p.Pool)
		if i := slices.IndexFunc(listed, isMissing); i >= 0 {
			noted.Insert(node)
			p.Missed = append(p.Missed, bounded.NotTested(node, v1alpha1.NotTestedMissingRail,
				fmt.Sprintf("rail %d, in slot %s: %s", listed[i].Rail, listed[i].Slot, listed[i].Reason)))
		}
	}
}

// These keep a report below its limit.
const (
	maxWarnings     = 3
	maxWarningBytes = 256
)

// noteWarnings copies the warnings of p's ports, and adds those that come from comparing nodes.
func (c *Cluster) noteWarnings(p *Plan) {
	outliers := c.survey.Outliers()
	p.Warnings = map[v1alpha1.PortRef][]v1alpha1.PortWarning{}
	for _, port := range p.Ports {
		listed := c.status(port.Node).Ports
		i := slices.IndexFunc(listed, func(other v1alpha1.Port) bool { return other.Is(port.PortRef) })
		if i < 0 {
			continue
		}
		for _, warning := range bounded.List(outliers.Warnings(listed[i]), maxWarnings) {
			p.Warnings[port.PortRef] = append(p.Warnings[port.PortRef],
				v1alpha1.PortWarning{Reason: bounded.Word(warning.Reason), Message: bounded.Text(warning.Message, maxWarningBytes)})
		}
	}
}
