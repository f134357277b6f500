package deviceplugin

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func sharedConfig(entries string) string {
	return fmt.Sprintf("sharedDevPlugin: {config: %q}", `{"periodicUpdateInterval": 300, "configList": [`+entries+`]}`)
}

func TestTheSharedPluginsResources(t *testing.T) {
	type files = sysfstest.Files
	pci := files{"device/vendor": "0x15b3", "device/device": "0x1017"}
	tree := sysfstest.New(t,
		sysfstest.Device{Name: "mlx4_0", Parent: "0000:10:00.0", Driver: "mlx4_core", Ports: []files{sysfstest.IB(), sysfstest.IB()},
			Files: pci.With(files{"device/device": "0x1007", "device/net/ib0/type": "32", "device/net/ib1/type": "32"})},
		sysfstest.Device{Name: "mlx5_0", Parent: "0000:20:00.0", Driver: "mlx5_core", Ports: []files{sysfstest.Ethernet("bond0")},
			Files: pci.With(files{"device/net/ens1/type": "1"})},
		sysfstest.Device{Name: "mlx5_1", Parent: "0000:20:00.2", Driver: "mlx5_core", Ports: []files{sysfstest.Ethernet("ens1v0")},
			Files: pci.With(files{"device/net/ens1v0/type": "1", "device/physfn": ""})},
		sysfstest.Device{Name: "mlx5_2", Parent: "0000:20:00.0/mlx5_core.sf.1", Ports: []files{sysfstest.Ethernet("sf0")}},
		sysfstest.Device{Name: "rxe0", Ports: []files{sysfstest.Ethernet("eth1")}},
	)
	for selection, want := range map[string]string{
		`"selectors": {"vendors": ["15b3"]}`:                          "[rdma_cm uverbs0 uverbs1 uverbs2] map[]",
		`"Selectors": {"DEVICEIDS": ["1017"], "ifNames": ["ens1"]}`:   "[rdma_cm uverbs1] map[]",
		`"selectors": {"drivers": ["mlx5_core"], "vendors": []}`:      "[rdma_cm uverbs1 uverbs2] map[]",
		`"selectors": {"linkTypes": ["infiniband"]}, "unknown": true`: "[rdma_cm uverbs0] map[]",
		`"devices": ["ib0", "eth1"]`:                                  "[rdma_cm uverbs0 uverbs4] map[]",
		`"devices": ["ib1", "bond0"]`:                                 "",
		`"selectors": {"vendors": ["15B3", "0x15b3"]}`:                "",
	} {
		current := resourcesOf(t, tree, sharedConfig(`{"resourceName": "hca", "rdmaHcaMax": 3, `+selection+`}`))
		groups, registered := current.groups["rdma/hca"]
		var ids []string
		for _, device := range devices(groups) {
			ids = append(ids, device.GetID())
		}
		if want == "" {
			must(t, differs("true [] [resource rdma/hca]", fmt.Sprint(registered, ids, current.inventory.Unmatched)))
			continue
		}
		must(t, differs([]string{"0", "1", "2"}, ids))
		got, err := allocate(t, current, "rdma/hca", "2", "0")
		if err != nil || got != want {
			t.Errorf("%s grants %s, %v; want %s", selection, got, err, want)
		}
	}
}

func TestBadSettings(t *testing.T) {
	const good = `"resourceName": "a", "devices": ["ib0"]`
	for text, want := range map[string]string{
		"pools: [{name: a, selectors: {}}]":     `unknown field "selectors"`,
		"excludePorts: [{deviceIDs: [0x1017]}]": "put it in quotes",
		"pools: []\npools: []":                  "already set",
		"excludePort: [{devices: [mlx5_0]}]":    `unknown key "excludePort"`,
		`{"configList": []}`:                    "give its text as sharedDevPlugin.config",
		"- name: a":                             "want a map",
		"sharedDevPlugin: {config: \"{\\n,}\"}": "line 2 is not JSON",
		sharedConfig(``):                        "configList has no entry",
		sharedConfig(`{"resourceName": "a"}`):   "exactly one of selectors and devices",
		sharedConfig(`{` + good + `, "selectors": {"vendors": ["15b3"]}}`):       "exactly one of selectors and devices",
		sharedConfig(`{"resourceName": "a-b", "devices": ["ib0"]}`):              "letters, digits and _",
		sharedConfig(`{` + good + `, "rdmaHcaMax": -1}`):                         "rdmaHcaMax is -1",
		sharedConfig(`{` + good + `, "rdmaHcaMax": "63"}`):                       "cannot unmarshal string",
		sharedConfig(`{` + good + `, "resourcePrefix": "kubedapl.io"}`):          "kept for pools",
		sharedConfig(`{` + good + `, "resourcePrefix": "a b"}`):                  "kubelet would refuse",
		sharedConfig(`{` + good + `}, {` + good + `, "resourcePrefix": "x.io"}`): `configList[1] "a": an earlier entry`,
	} {
		if _, err := parseSettings([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestEveryKeyOfTheChartIsKnown(t *testing.T) {
	text, err := os.ReadFile(testenv.Path("charts", "kubedapl", "values.schema.json"))
	must(t, err)
	var schema struct{ Properties map[string]json.RawMessage }
	must(t, json.Unmarshal(text, &schema))
	must(t, differs(slices.Sorted(maps.Keys(schema.Properties)), chartKeys))
}
