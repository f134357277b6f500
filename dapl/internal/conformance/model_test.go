//go:build cgo

package conformance_test

import (
	"testing"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/dapl/internal/conformance"
	"github.com/kubedapl/kubedapl/dapl/provider"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
)

func TestMain(m *testing.M) { ibmodel.Main(m) }

func TestModelAdapter(t *testing.T) {
	for name, profile := range map[string]ibmodel.Profile{"mlx5": ibmodel.MLX5, "VF": ibmodel.MLX5VF, "minimal": ibmodel.Minimal} {
		t.Run(name, func(t *testing.T) {
			ibmodel.Use(t, ibmodel.Port{Profile: profile})
			conformance.Run(t, func(t *testing.T) *dapl.IA {
				ia, err := provider.OpenEntry(datconf.NewEntry("dapl0", datconf.Go, "model0 1"))
				if err != nil {
					t.Fatal(err)
				}
				return ia
			})
		})
	}
}
