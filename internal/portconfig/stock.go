package portconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/dapl/datconf"
)

// Environment returns the variables, as NAME=value, that give the pool's params to a stock provider.
// It fails if the provider cannot honour one of them.
func (c Config) Environment(provider datconf.Provider) ([]string, error) {
	if provider == datconf.Go {
		return nil, nil
	}
	variables, refused := c.scmVariables(), c.scmRefuses()
	if provider == datconf.CMA {
		variables, refused = c.cmaVariables(), c.cmaRefuses()
	}
	if refused != (datconf.Params{}) {
		return nil, fmt.Errorf("provider %s cannot honour %s in the params of pool %s; use provider go",
			provider, strings.TrimSpace(refused.String()), c.port.Pool)
	}
	return variables, nil
}

func (c Config) cmaVariables() []string { return variable("DAPL_CM_TOS=%d", c.Params.TOS) }

func (c Config) cmaRefuses() datconf.Params {
	// It reads DAPL_IB_PKEY and DAPL_IB_SL too, but rdma_cm sets up its queue pairs without them.
	refused := datconf.Params{GID: c.Params.GID, SL: c.Params.SL, PKey: c.Params.PKey}
	if c.asked == datconf.CMSocket {
		refused.CM = c.asked
	}
	return refused
}

// scmVariables are those of ucm too.
func (c Config) scmVariables() []string {
	p := c.Params
	variables := slices.Concat(
		variable("DAPL_IB_PKEY=%#04x", p.PKey), // in host byte order
		variable("DAPL_IB_SL=%d", p.SL),
		variable("DAPL_TCLASS=%d", p.TOS),
	)
	if p.TOS != nil || p.GID != nil { // both travel in the global route header
		variables = append(variables, "DAPL_GLOBAL_ROUTING=1")
	}
	return variables
}

func (c Config) scmRefuses() datconf.Params {
	var refused datconf.Params
	if c.asked == datconf.CMRDMA {
		refused.CM = c.asked
	}
	if gid := c.Params.GID; gid != nil && *gid != 0 { // it always uses the first
		refused.GID = gid
	}
	return refused
}

// variable returns one NAME=value if the option is set, and else none.
func variable[T uint8 | uint16](format string, option *T) []string {
	if option == nil {
		return nil
	}
	return []string{fmt.Sprintf(format, *option)}
}
