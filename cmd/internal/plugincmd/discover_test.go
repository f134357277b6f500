package plugincmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
)

func run(args ...string) (string, error) {
	var out strings.Builder
	command := newServeCommand(nil)
	command.SetArgs(append([]string{}, args...))
	command.SetOut(&out)
	command.SetErr(&out)
	err := command.Execute()
	return out.String(), err
}

func valuesFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDiscover(t *testing.T) {
	empty := sysfstest.New(t).Root
	node := sysfstest.New(t,
		sysfstest.Device{
			Name: "mlx5_0", Parent: "0000:3b:00.0", Files: sysfstest.Files{"device/numa_node": "0", "fw_ver": "28.41.1000", "device/net/eth1/mtu": "9000"},
			Ports: []sysfstest.Files{sysfstest.Ethernet("eth1").With(sysfstest.Files{"gids/1": "0000:0000:0000:0000:0000:ffff:0a00:0001"})},
		},
		sysfstest.Device{Name: "mlx5_2", Parent: "0000:3b:00.2", Files: sysfstest.Files{"device/physfn": "", "node_guid": "0000:0000:0000:0000"}, Ports: []sysfstest.Files{sysfstest.IB()}},
	).Root
	const vf = "an SR-IOV virtual function, left to the plugin that hands those out unless a pool selects it"
	for name, tc := range map[string]struct {
		args []string
		want string
	}{
		"table": {[]string{"--root", node}, `DEVICE PORT TRANSPORT STATE RATE NETDEV NUMA POOL RAIL HEALTHY
			mlx5_0 1 roce ACTIVE 100 Gb/s eth1 0 roce 0 yes
			This node would make roce the default pool.
			Skipped mlx5_2: ` + vf},
		"JSON": {[]string{"--root", node, "-o", "json"}, `{ "ports": [ { "device": "mlx5_0", "port": 1, "transport": "roce",
			"state": "ACTIVE", "bitsPerSecond": 100000000000, "netdev": "eth1", "addresses": [ "10.0.0.1" ], "mtu": 9000, "numaNode": 0,
			"slot": "0000:3b:00.0-p1", "firmware": "28.41.1000", "pool": "roce", "rail": 0, "healthy": true } ],
			"skipped": [ { "device": "mlx5_2", "reason": "` + vf + `" } ], "defaultPool": "roce" }`},
		"a values file": {[]string{"--root", node, "--config", valuesFile(t, `{image: {tag: v1}, excludePorts: [{netdevs: [eth9]}],
			pools: [{name: vf, selector: {transports: [ib]}}],
			sharedDevPlugin: {config: '{"configList": [{"resourceName": "hca", "rdmaHcaMax": 63, "devices": ["eth1"]}]}'}}`)},
			`DEVICE PORT TRANSPORT STATE RATE NETDEV NUMA POOL RAIL HEALTHY
			mlx5_0 1 roce ACTIVE 100 Gb/s eth1 0 roce 0 yes
			mlx5_2 1 ib ACTIVE 400 Gb/s - - vf 0 yes
			Warning for mlx5_2 port 1 (ZeroGUID): the device's node GUID is zero, which can break rdma_cm;
			give it a GUID or a MAC address, and bind its driver again
			This node would make roce the default pool.
			Resource rdma/hca: 63, each granting [mlx5_0]
			No port falls under excludePorts[0] (no port matches its netdevs).`},
		"empty table": {[]string{"--root", empty}, "No RDMA ports. If the node has an adapter, load its driver; pool soft needs none."},
		"empty JSON":  {[]string{"--root", empty, "-o", "json"}, `{ "ports": [], "skipped": [] }`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := run(append([]string{"discover"}, tc.args...)...)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(strings.Fields(tc.want), strings.Fields(got)); diff != "" {
				t.Errorf("output (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWrongUsageNamesTheRemedy(t *testing.T) {
	for want, args := range map[string][]string{
		"use table or json":       {"discover", "-o", "xml"},
		"holds sys/ and dev/":     {"discover", "--root", t.TempDir()},
		"--node-name is required": nil,
		"params of pool a":        {"discover", "--config", valuesFile(t, "pools: [{name: a, params: tos=256}]")},
		"limit of 1 MiB":          {"discover", "--config", valuesFile(t, strings.Repeat("#", 2<<20))},
	} {
		if out, err := run(args...); err == nil || !strings.Contains(out, want) {
			t.Errorf("%v printed %q and returned %v, want an error with %q", args, out, err, want)
		}
	}
}
