package deviceplugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// A Driver serves DRA, as a second view of what a [Plugin] knows.
type Driver interface {
	// Run works until ctx ends. It is called again after an error.
	Run(ctx context.Context, node Node) error
	// Ready says what keeps a pod with a claim from starting, or returns nil.
	Ready() error
}

// defaultClaimShares lets one claim take every share of eight ports, within the API's limit of 32 devices.
const defaultClaimShares = 4

// DRASettings are the chart's values under dra.
type DRASettings struct {
	Enabled bool `json:"enabled"`
	// Shares is how many devices stand for each port, up to its pool's shares. Each takes one claim,
	// but with DRAConsumableCapacity the last takes the rest of the pool's shares.
	Shares int `json:"shares"`
	// ExclusivePools are given to claims, and not to the device plugin.
	ExclusivePools []string `json:"exclusivePools"`
}

func (s DRASettings) validate(layout inventory.Layout) error {
	const maxShares = 128
	var errs []error
	if s.Enabled && (s.Shares < 1 || s.Shares > maxShares) {
		errs = append(errs, fmt.Errorf("dra.shares is %d; use 1 to %d", s.Shares, maxShares))
	}
	for _, pool := range s.ExclusivePools {
		if !layout.Pool(pool).IsExclusive() {
			errs = append(errs, fmt.Errorf("dra.exclusivePools: %.40q is not a pool with shares: 1; remove it, since claims can use any shared pool", pool))
		}
	}
	return errors.Join(errs...)
}

func (s DRASettings) takes(pool string) bool {
	return s.Enabled && slices.Contains(s.ExclusivePools, pool)
}

// Node is what a [Driver] sees of its plugin.
type Node struct {
	Config

	plugin *Plugin
}

// Offers returns what claims may ask for, and a channel that closes when that may have changed.
func (n Node) Offers() ([]Offer, <-chan struct{}) {
	current, changed := n.plugin.resources.get()
	return slices.DeleteFunc(current.offers(), func(o Offer) bool {
		return o.Ports[0].Status.Exclusive && !o.Ports[0].Status.ClaimsOnly
	}), changed
}

// Grants asks the kubelet who holds ports now.
func (n Node) Grants(ctx context.Context) ([]v1alpha1.Grant, error) {
	list, err := n.plugin.listHolders(ctx)
	if err != nil {
		return nil, fmt.Errorf("ask the kubelet which containers hold ports: %w", err)
	}
	current, _ := n.plugin.resources.get()
	grants := make([]v1alpha1.Grant, len(list))
	for i, h := range list {
		grants[i] = current.grantOf(h, n.NodeName)
	}
	return grants, nil
}

// ExpectHolders says that the kubelet is about to list a claim, or to stop doing so.
func (n Node) ExpectHolders() { n.plugin.expectHolders() }

// Access is what a container needs in order to use some ports.
type Access struct {
	// Ports are the healthy ones, in the order of their rails.
	Ports      []v1alpha1.Port
	CDIDevices []string
	Variables  map[string]string
}

// Open gives the ports behind devices, which are of one pool, as the device plugin would.
func (n Node) Open(ctx context.Context, devices []string) (Access, error) {
	current, _ := n.plugin.resources.get()
	ports := current.claimed(devices)
	var access Access
	for _, port := range ports {
		if port.Status.Healthy {
			access.Ports = append(access.Ports, port.Status)
		}
	}
	if len(access.Ports) == 0 {
		return Access{}, errors.New("its ports have just become unhealthy")
	}
	if err := n.plugin.cdi.write(); err != nil {
		return Access{}, fmt.Errorf("write the ports' CDI file: %w", err)
	}
	pool := n.Settings.Layout.Pool(access.Ports[0].Pool)
	resource, groups := v1alpha1.PoolResource(pool.Name), []group{{key: allKey, ports: ports, umad: pool.Umad}}
	access.CDIDevices = newAllocation(resource, groups).cdiNames()
	var err error
	access.Variables, err = environment(ctx, resource, groups)
	return access, err
}

// serveClaims keeps the driver running. Its failures never stop the device plugin.
func (p *Plugin) serveClaims(ctx context.Context) {
	failures := newFailureLog(ctx, "Serve DRA")
	wait.UntilWithContext(ctx, func(ctx context.Context) { failures.note(p.config.Driver.Run(ctx, Node{p.config, p})) }, slowestRetry)
}
