package deviceplugin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin/internal/shareddev"
	"github.com/kubedapl/kubedapl/node/inventory"
)

// MaxSettingsBytes is the size of a ConfigMap.
const MaxSettingsBytes = 1 << 20

// Settings say what the plugin offers. The zero value offers the built-in pools.
type Settings struct {
	Layout inventory.Layout
	DRA    DRASettings

	shared     []shareddev.Resource
	sharedUmad bool
}

func (s Settings) serves(resource string) bool {
	return strings.HasPrefix(resource, v1alpha1.Group+"/") ||
		slices.ContainsFunc(s.shared, func(shared shareddev.Resource) bool { return string(shared.Name) == resource })
}

func (s Settings) hasExclusivePool() bool {
	return slices.ContainsFunc(s.Layout.Pools, inventory.Pool.IsExclusive)
}

// isShared reports whether a resource of the shared device plugin grants port.
func (s Settings) isShared(port inventory.Port) bool {
	return slices.ContainsFunc(s.shared, func(shared shareddev.Resource) bool { return shared.Selects(port) })
}

// ReadSettings reads the keys excludePorts, pools, dra and sharedDevPlugin from a YAML or JSON file.
// It ignores the chart's other keys, so that a values file will do, and refuses all else.
func ReadSettings(path string) (Settings, error) {
	file, err := os.Open(path)
	if err != nil {
		return Settings{}, fmt.Errorf("read the settings: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxSettingsBytes+1))
	if err != nil {
		return Settings{}, fmt.Errorf("read the settings: %w", err)
	}
	if len(data) > MaxSettingsBytes {
		return Settings{}, fmt.Errorf("settings in %s: above the limit of 1 MiB", path)
	}
	settings, err := parseSettings(data)
	if err != nil {
		return Settings{}, fmt.Errorf("settings in %s: %w", path, err)
	}
	return settings, nil
}

func parseSettings(data []byte) (Settings, error) {
	// Going by way of JSON refuses an unquoted ID such as 0x1017, which would else become "4119".
	text, err := yaml.YAMLToJSONStrict(data)
	if err != nil {
		return Settings{}, err
	}
	var top map[string]json.RawMessage
	if err := json.Unmarshal(text, &top); err != nil {
		return Settings{}, fmt.Errorf("want a map with the keys excludePorts, pools, dra and sharedDevPlugin: %w", err)
	}
	if err := checkKeys(top); err != nil {
		return Settings{}, err
	}
	var settings Settings
	var shared struct {
		Config string
		Umad   bool
	}
	if err := decodeStrictly(top["excludePorts"], &settings.Layout.ExcludePorts); err != nil {
		return Settings{}, fmt.Errorf("excludePorts: %w", err)
	}
	if err := decodeStrictly(top["pools"], &settings.Layout.Pools); err != nil {
		return Settings{}, fmt.Errorf("pools: %w", err)
	}
	settings.DRA.Shares = defaultClaimShares
	if err := decodeStrictly(top["dra"], &settings.DRA); err != nil {
		return Settings{}, fmt.Errorf("dra: %w", err)
	}
	if err := decodeStrictly(top["sharedDevPlugin"], &shared); err != nil {
		return Settings{}, fmt.Errorf("sharedDevPlugin: %w", err)
	}
	if settings.shared, err = shareddev.Parse(shared.Config); err != nil {
		return Settings{}, fmt.Errorf("sharedDevPlugin.config: %w", err)
	}
	settings.sharedUmad = shared.Umad
	return settings, errors.Join(settings.Layout.Validate(), checkParams(settings.Layout.Pools), settings.DRA.validate(settings.Layout))
}

// chartKeys are those at the top of the chart's values.
var chartKeys = []string{
	"commonLabels", "defaultPool", "devicePlugin", "dra", "enabled", "excludePorts", "global", "image", "imagePullSecrets",
	"monitor", "monitoring", "networkPolicy", "nodeHealth", "operator", "pools", "quarantine", "runner", "sharedDevPlugin",
}

func checkKeys(top map[string]json.RawMessage) error {
	if top["configList"] != nil {
		return errors.New("this is a config.json of the shared device plugin; give its text as sharedDevPlugin.config")
	}
	for _, key := range slices.Sorted(maps.Keys(top)) {
		if !slices.Contains(chartKeys, key) {
			return fmt.Errorf("unknown key %.40q; use excludePorts, pools, dra, sharedDevPlugin or another of the chart's values", key)
		}
	}
	return nil
}

func decodeStrictly[T any](text json.RawMessage, into *T) error {
	if text == nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Type.Kind() == reflect.String {
		return fmt.Errorf("%s takes text, not this %s; put it in quotes", wrong.Field, wrong.Value)
	}
	return err
}
