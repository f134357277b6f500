package plugincmd

import (
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/deviceplugin"
)

const configUsage = "YAML file with the chart's excludePorts, pools, dra and sharedDevPlugin; a values file will do"

// readSettings also checks each pool's params, which the plugin only passes on.
func readSettings(path string) (deviceplugin.Settings, error) {
	if path == "" {
		return deviceplugin.Settings{}, nil
	}
	settings, err := deviceplugin.ReadSettings(path)
	if err != nil {
		return settings, err
	}
	for _, pool := range settings.Layout.Pools {
		target := datconf.Params{Device: "DEVICE", Port: 1}
		if pool.Name == v1alpha1.PoolSoft {
			target = datconf.Params{Soft: true}
		}
		if _, err := datconf.ParseParams(target.String() + " " + pool.Params); err != nil {
			return settings, fmt.Errorf("settings in %s: params of pool %s: %w", path, pool.Name, err)
		}
	}
	return settings, nil
}
