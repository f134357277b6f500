package plugincmd

import "github.com/kubedapl/kubedapl/deviceplugin"

const configUsage = "YAML file with the chart's excludePorts, pools, dra and sharedDevPlugin; a values file will do"

func readSettings(path string) (deviceplugin.Settings, error) {
	if path == "" {
		return deviceplugin.Settings{}, nil
	}
	return deviceplugin.ReadSettings(path)
}
