//go:build cgo

package model

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapltest"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
	"github.com/kubedapl/kubedapl/internal/testing/netns"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// Each setting that lets a path work has a case in which the path fails without it.
func TestPaths(t *testing.T) {
	type port = ibmodel.Port
	limited, noLevel0 := port{PKeys: limitedDefault}, port{DroppedLevels: 1}
	for name, c := range map[string]struct {
		client, server port
		options, env   string
		dropped        bool
	}{
		"plain":                            {},
		"two limited members":              {client: limited, server: limited, dropped: true},
		"a limited and a full member":      {client: limited, server: port{PKeys: fullDefault}},
		"pkey=":                            {client: limited, server: limited, options: "pkey=0x8001"},
		"pkey= at different indexes":       {client: limited, server: port{PKeys: []uint16{0x7fff, 0x8002, 0x8001}}, options: "pkey=1"},
		"DAPL_IB_PKEY":                     {client: limited, server: limited, env: "DAPL_IB_PKEY=0x8001"},
		"pkey= comes before DAPL_IB_PKEY":  {client: limited, server: limited, options: "pkey=0x7fff", env: "DAPL_IB_PKEY=0x8001", dropped: true},
		"no partition in common":           {client: port{PKeys: []uint16{0x8001}}, server: port{PKeys: []uint16{0x8002}}, dropped: true},
		"a service level that is dropped":  {client: noLevel0, dropped: true},
		"sl=":                              {client: noLevel0, options: "sl=3"},
		"DAPL_IB_SL":                       {client: noLevel0, env: "DAPL_IB_SL=3"},
		"sl= comes before DAPL_IB_SL":      {client: noLevel0, options: "sl=0", env: "DAPL_IB_SL=3", dropped: true},
		"ports of different MTUs":          {client: port{MTU: 1024, SwitchMTU: 1024}},
		"a switch with a smaller MTU":      {client: port{SwitchMTU: 1024}, dropped: true},
		"another subnet":                   {server: port{Subnet: 0xfec0<<48 | 1}},
		"functions that need route header": {client: port{Profile: ibmodel.MLX5VF}, server: port{Profile: ibmodel.MLX5VF}},
		"a function and a whole adapter":   {client: port{Profile: ibmodel.MLX5VF}},
		"a whole adapter and a function":   {server: port{Profile: ibmodel.MLX5VF}},
		"the least limits and mlx5's":      {client: port{Profile: ibmodel.Minimal}},
	} {
		t.Run(name, func(t *testing.T) {
			if variable, value, set := strings.Cut(c.env, "="); set {
				t.Setenv(variable, value)
			}
			ibmodel.Use(t, c.client, c.server)
			test := everyOperation
			if c.dropped {
				test = "--timeout 1s " + test
			}
			err := run(t.Context(), open(t, 0, c.options), command(t, serve(t, open(t, 1, c.options), dapltest.ServerConfig{}), test))
			if !c.dropped {
				must(t, err)
			} else if err == nil || dapltest.CauseOf(err).Class() != cause.Fabric {
				t.Errorf("want a failure of the fabric, got %v", err)
			}
		})
	}
}

func TestStockVariablesThatCannotApply(t *testing.T) {
	ibmodel.Use(t, ibmodel.Port{})
	t.Setenv("DAPL_IB_PKEY", "0x8005")
	if warning := open(t, 0, "").Attributes().Warning; !strings.Contains(warning, "not in partition 0x8005") {
		t.Errorf("the warning is %q", warning)
	}
	t.Setenv("DAPL_IB_SL", "16")
	if _, err := tryOpen(0, ""); err == nil || !strings.Contains(err.Error(), `DAPL_IB_SL is "16"`) {
		t.Errorf("opening gave %v", err)
	}
}

// An IA that is open while the subnet manager changes its port makes new connections with the new values.
func TestPortChanges(t *testing.T) {
	for name, changed := range map[string]ibmodel.Port{
		"LID":             {PKeys: limitedDefault, LID: 0x4000},
		"GID":             {PKeys: limitedDefault, Subnet: 0xfec0<<48 | 2},
		"partition table": {PKeys: []uint16{0x7fff, 0x8002, 0x8001}},
	} {
		for adapter, end := range []string{"client", "server"} {
			t.Run(name+" of the "+end, func(t *testing.T) {
				host := ibmodel.Use(t, ibmodel.Port{PKeys: limitedDefault}, ibmodel.Port{PKeys: limitedDefault})
				const options = "pkey=0x8001 gid=0"
				client, port := open(t, 0, options), serve(t, open(t, 1, options), dapltest.ServerConfig{})
				must(t, run(t.Context(), client, command(t, port, everyOperation)))
				host.Set(adapter, changed)
				testenv.Eventually(t, func() error { return run(t.Context(), client, command(t, port, "--timeout 2s "+everyOperation)) })
				host.Set(adapter, ibmodel.Port{}) // frees the LID
			})
		}
	}
}

func TestNewLIDBreaksIdleConnections(t *testing.T) {
	host := ibmodel.Use(t, ibmodel.Port{}, ibmodel.Port{})
	ia, port := open(t, 0, ""), serve(t, open(t, 1, ""), dapltest.ServerConfig{Timeout: time.Hour})
	pz, err := ia.NewPZ()
	must(t, err)
	evd, err := ia.NewEVD(64, dapl.CompletionEvents)
	must(t, err)
	ep, err := ia.NewEP(dapl.EPConfig{PZ: pz, RequestEVD: evd, RecvEVD: evd, MaxRequests: 1, MaxRecvs: 1})
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err = ep.Connect(ctx, netip.MustParseAddr(netns.Addr), dapl.Qualifier(port), nil)
	must(t, err)

	host.Set(0, ibmodel.Port{LID: 0x4001})
	select {
	case <-ep.Done():
	case <-ctx.Done():
	}
	if err := ep.Err(); err == nil || !strings.Contains(err.Error(), "another LID") {
		t.Errorf("the connection's error is %v", err)
	}
}
