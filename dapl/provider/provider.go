// Package provider opens DAT interface adapters by their names in dat.conf.
//
// It is the one place that knows the back ends: RDMA adapters through
// libibverbs, and soft, which is iWARP over TCP and needs no adapter.
package provider

import (
	"errors"
	"syscall"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/internal/transport"
	"github.com/kubedapl/kubedapl/dapl/internal/verbs"
)

// Soft is the name that opens without a dat.conf or an adapter, on every local
// address. An entry of that name takes its place.
const Soft = "soft"

// Open opens the IA of that name in $DAT_OVERRIDE, or else /etc/dat.conf.
// Entries for the stock cma and scm libraries open too, and connect as those
// would. Errors are of type [*dapl.Error].
func Open(name string) (*dapl.IA, error) {
	entry, err := lookup(name)
	if err != nil {
		return nil, openError(name, dapl.ProviderNotFound, err)
	}
	return OpenEntry(entry)
}

func lookup(name string) (entry datconf.Entry, err error) {
	file, err := datconf.Load()
	if err == nil {
		entry, err = file.Lookup(name)
	}
	if err != nil && name == Soft {
		return datconf.NewEntry(Soft, datconf.Go, "transport=soft"), nil
	}
	return entry, err
}

// OpenEntry is [Open] for an entry from anywhere, such as [datconf.NewEntry].
// An entry without a Library is taken to be for this provider.
func OpenEntry(entry datconf.Entry) (*dapl.IA, error) {
	params, err := paramsOf(entry)
	if err != nil {
		return nil, openError(entry.Name, dapl.InvalidParameter, err)
	}
	device, err := openDevice(params)
	if err != nil {
		return nil, openError(entry.Name, codeOf(err), err)
	}
	return dapl.NewIA(entry.Name, device), nil
}

func paramsOf(entry datconf.Entry) (datconf.Params, error) {
	if entry.Library == "" {
		return datconf.ParseParams(entry.IAParams)
	}
	return entry.Params()
}

func openDevice(params datconf.Params) (transport.Device, error) {
	params, err := resolveHostname(params)
	if err != nil {
		return nil, err
	}
	if params.Soft {
		return openSoft(params)
	}
	cfg := verbsConfig(params)
	if cfg.Environment, err = readEnvironment(); err != nil {
		return nil, err
	}
	return verbs.Open(cfg)
}

func verbsConfig(params datconf.Params) verbs.Config {
	cfg := verbs.Config{
		Device: params.Device,
		Port:   params.Port,
		Netdev: params.Netdev,
		Addr:   params.Address,
		GID:    params.GID,
		TOS:    params.TOS,
		SL:     params.SL,
		PKey:   params.PKey,
	}
	switch params.CM {
	case datconf.CMRDMA:
		cfg.CM = verbs.RDMACM
	case datconf.CMSocket:
		cfg.CM = verbs.SocketCM
	}
	return cfg
}

func openError(name string, code dapl.Code, cause error) error {
	return &dapl.Error{Code: code, Stage: dapl.StageOpen, Op: "open IA " + name, Err: cause}
}

func codeOf(err error) dapl.Code {
	switch {
	case errors.Is(err, dapl.ErrNoAddress):
		return dapl.InvalidAddress
	case errors.Is(err, dapl.ErrNoDriver), errors.Is(err, syscall.ENODEV):
		return dapl.ProviderNotFound
	case errors.Is(err, syscall.ENETDOWN):
		return dapl.InvalidState
	case errors.Is(err, syscall.EINVAL), errors.Is(err, errors.ErrUnsupported):
		return dapl.InvalidParameter
	case errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return dapl.InsufficientResources
	default:
		return dapl.InternalError
	}
}
