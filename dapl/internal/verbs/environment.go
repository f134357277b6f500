package verbs

import (
	"cmp"
	"fmt"
)

// An Environment holds the stock providers' variables, each nil unless it is set. They fill in
// what a Config leaves open.
type Environment struct {
	PKey    *uint16 // DAPL_IB_PKEY
	SL, TOS *uint8  // DAPL_IB_SL, DAPL_CM_TOS
}

// withEnvironment applies the variables that have a meaning on p. One that cannot be honoured gives
// a warning and not an error, as in stock: it may be meant for another port of the process.
func (cfg Config) withEnvironment(p port) (_ Config, warning string) {
	env := cfg.Environment
	if p.transport == infiniBand && cfg.PKey == nil && env.PKey != nil {
		switch _, err := choosePKey(p, *env.PKey); {
		case err != nil:
			warning = fmt.Sprintf("DAPL_IB_PKEY is ignored, and the default partition used: %v is not in partition %#04x", p, *env.PKey)
		case cfg.CM == RDMACM:
			warning = fmt.Sprintf("DAPL_IB_PKEY is ignored on %v, where rdma_cm takes the partition from the address; add cm=socket at both ends", p)
		default:
			cfg.PKey = env.PKey
		}
	}
	if p.transport == infiniBand || p.transport == roce && cfg.CM == SocketCM {
		cfg.SL = cmp.Or(cfg.SL, env.SL)
	}
	if p.transport != infiniBand || cfg.CM == RDMACM { // or it would add a route header that a stock peer lacks
		cfg.TOS = cmp.Or(cfg.TOS, env.TOS)
	}
	return cfg, warning
}
