package datconf

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// ConnectionManager is how two hardware ports find each other.
type ConnectionManager string

// The values of the cm option.
const (
	// CMRDMA is rdma_cm, which needs an IP address on the port. Stock cma speaks it.
	CMRDMA ConnectionManager = "rdma"
	// CMSocket exchanges queue pair details over TCP. Stock scm speaks it.
	CMSocket ConnectionManager = "socket"
)

// Params is an entry's ia_params: a target, then options.
//
// Exactly one of Device, Netdev and Address is the target. With Soft there may
// be none, which means any local address. An option that is nil or empty is left
// to the provider.
type Params struct {
	// Device and Port are the form "mlx5_0 1". Ports count from 1.
	Device string
	Port   int
	// Netdev is the form "net1 0". Stock cma also takes this machine's host name here.
	Netdev string
	// Address is the form "10.1.2.3 0".
	Address netip.Addr

	// CM is cm=, the connection manager.
	CM ConnectionManager
	// GID is gid=, an index into the port's GID table.
	GID *uint8
	// TOS is tos=, the IP type of service or traffic class.
	TOS *uint8
	// SL is sl=, the InfiniBand service level, 0 to 15.
	SL *uint8
	// PKey is pkey=, the InfiniBand partition key itself and not its index.
	PKey *uint16
	// Soft is transport=soft: iWARP over TCP, with no RDMA device.
	Soft bool
	// CRC is crc=, whether soft asks for a checksum on every frame.
	CRC *bool
}

// ParseParams reads the ia_params of an entry for the [Go] provider.
func ParseParams(text string) (Params, error) {
	p, err := parseParams(strings.Fields(text))
	if err != nil {
		return Params{}, fmt.Errorf("ia_params %.80q: %w", text, err)
	}
	return p, nil
}

// Params interprets the entry's ia_params as its provider does, so that an entry
// for stock cma or scm gives the matching connection manager. It fails for ucm
// and for unknown libraries, which the [Go] provider cannot replace.
func (e Entry) Params() (Params, error) {
	switch provider := e.Provider(); provider {
	case Go:
		return ParseParams(e.IAParams)
	case CMA, SCM:
		p, err := parseStockParams(provider, strings.Fields(e.IAParams))
		if err != nil {
			return Params{}, fmt.Errorf("ia_params %.80q: %w", e.IAParams, err)
		}
		return p, nil
	default:
		return Params{}, fmt.Errorf("kubedapl cannot stand in for library %.80q; use an entry for %s, %s or %s",
			e.Library, Go.Library(), CMA.Library(), SCM.Library())
	}
}

var errNoTarget = errors.New(`want "DEVICE PORT", "NETDEV 0" or "ADDRESS 0" first, such as "mlx5_0 1"`)

func parseParams(words []string) (p Params, err error) {
	if len(words) > 0 && !strings.Contains(words[0], "=") {
		if p, err = parseTarget(words); err != nil {
			return p, err
		}
		words = words[2:]
	}
	if err := p.setOptions(words); err != nil {
		return p, err
	}
	return p, p.check()
}

// parseStockParams ignores whatever follows the target, as the stock providers do.
func parseStockParams(provider Provider, words []string) (Params, error) {
	if provider == CMA && len(words) >= 2 {
		p, err := parseTarget([]string{words[0], "0"}) // cma never looks at the port
		p.CM = CMRDMA
		return p, err
	}
	p, err := parseTarget(words)
	if err == nil && p.Device == "" {
		err = errors.New(`this provider wants an RDMA device and a port from 1, such as "mlx5_0 1"`)
	}
	p.CM = CMSocket
	return p, err
}

func parseTarget(words []string) (Params, error) {
	if len(words) < 2 {
		return Params{}, errNoTarget
	}
	port, err := strconv.ParseUint(words[1], 10, 8)
	if err != nil {
		return Params{}, fmt.Errorf("port %.40q is not a number from 0 to 255: %w", words[1], errNoTarget)
	}
	address, err := netip.ParseAddr(words[0])
	switch {
	case err == nil && port != 0:
		return Params{}, fmt.Errorf("an address has no port: write \"%s 0\"", address)
	case err == nil:
		return Params{Address: address.Unmap()}, nil
	case port == 0:
		return Params{Netdev: words[0]}, nil
	}
	return Params{Device: words[0], Port: int(port)}, nil
}

// check refuses combinations in which an option would be ignored.
func (p Params) check() error {
	switch {
	case p.Soft && p.Device != "":
		return errors.New(`transport=soft uses no RDMA device: give "NETDEV 0", "ADDRESS 0" or no target`)
	case p.Soft && (p.CM != "" || p.GID != nil || p.TOS != nil || p.SL != nil || p.PKey != nil):
		return errors.New("cm, gid, tos, sl and pkey do not apply to transport=soft: remove them")
	case p.CM == CMRDMA && (p.GID != nil || p.PKey != nil):
		return errors.New("with cm=rdma the address decides gid and pkey: remove them, or write cm=socket")
	case !p.Soft && p.CRC != nil:
		return errors.New("crc applies only to transport=soft: remove it")
	case !p.Soft && p.target() == "":
		return errNoTarget
	}
	return nil
}

func (p Params) target() string {
	switch {
	case p.Device != "":
		return p.Device + " " + strconv.Itoa(p.Port)
	case p.Netdev != "":
		return p.Netdev + " 0"
	case p.Address.IsValid():
		return p.Address.String() + " 0"
	}
	return ""
}

// String returns p in the form that [ParseParams] reads.
func (p Params) String() string {
	return strings.TrimSpace(p.target() + " " + strings.Join(p.options(), " "))
}
