package podrequest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
)

func port(transport v1alpha1.Transport, device, netdev string, rail int32) v1alpha1.Port {
	return v1alpha1.Port{
		Device: device, Port: 1, Transport: transport, State: "ACTIVE", Netdev: netdev, Pool: string(transport), Rail: rail, Healthy: true,
	}
}

// entriesOf reads a file back as "name provider params", and fails the test if the registry would lose any of it.
func entriesOf(t *testing.T, text string) []string {
	t.Helper()
	file, err := datconf.Parse("dat.conf", []byte(text))
	if err != nil || len(file.Problems) > 0 {
		t.Fatalf("%v %v in:\n%s", err, file, text)
	}
	var entries []string
	for _, entry := range file.Entries {
		entries = append(entries, fmt.Sprintf("%s %s %s", entry.Name, entry.Provider(), entry.IAParams))
	}
	return entries
}

func TestRender(t *testing.T) {
	type request = Request
	roce := []v1alpha1.Port{port("roce", "mlx5_0", "eth1", 3)}
	ib := []v1alpha1.Port{port("ib", "mlx5_0", "ib0", 0), port("ib", "mlx5_2", "ib2", 2)}
	soft := []v1alpha1.Port{port("soft", "soft", "", 0)}
	with := func(ports []v1alpha1.Port, params string) []v1alpha1.Port {
		port := ports[0]
		port.Params = params
		return []v1alpha1.Port{port}
	}
	for name, tc := range map[string]struct {
		request request
		ports   []v1alpha1.Port
		want    []string
	}{
		"RoCE":                   {request{Provider: "auto"}, roce, []string{"dapl0 go mlx5_0 1 cm=rdma", "dapl0 cma eth1 0", "rail3 go mlx5_0 1 cm=rdma", "rail3 cma eth1 0"}},
		"iWARP without a netdev": {request{Provider: "auto"}, []v1alpha1.Port{port("iwarp", "siw0", "", 0)}, []string{"dapl0 go siw0 1 cm=rdma", "rail0 go siw0 1 cm=rdma"}},
		"InfiniBand": {request{Provider: "auto"}, ib[:1], []string{
			"dapl0 go mlx5_0 1 cm=socket", "dapl0 scm mlx5_0 1", "rail0 go mlx5_0 1 cm=socket", "rail0 scm mlx5_0 1",
		}},
		"a dead rail and an alias": {request{Provider: "cma", Aliases: []string{"ofa-v2-ib0"}}, ib, []string{
			"dapl0 cma ib0 0", "rail0 cma ib0 0", "ofa-v2-ib0 cma ib0 0", "dapl1 cma ib2 0", "rail2 cma ib2 0",
		}},
		"a pool's params reach only our lines": {request{Provider: "auto", Interfaces: []string{"net1"}}, with(roce, "tos=106"), []string{"dapl0 go net1 0 cm=rdma tos=106", "dapl0 cma net1 0"}},
		"a pool's cm chooses the stock line": {request{Provider: "auto"}, with(ib, "cm=rdma"), []string{
			"dapl0 go mlx5_0 1 cm=rdma", "dapl0 cma ib0 0", "rail0 go mlx5_0 1 cm=rdma", "rail0 cma ib0 0",
		}},
		"soft with checksums": {request{Provider: "go"}, with(soft, "crc=on"), []string{"dapl0 go transport=soft crc=on", "rail0 go transport=soft crc=on"}},
		"ucm":                 {request{Provider: "ucm"}, ib[:1], []string{"dapl0 ucm mlx5_0 1", "rail0 ucm mlx5_0 1"}},
		"interfaces": {request{Provider: "auto", Interfaces: []string{"net1", "net2"}}, roce, []string{
			"dapl0 go net1 0 cm=rdma", "dapl0 cma net1 0", "dapl1 go net2 0 cm=rdma", "dapl1 cma net2 0",
		}},
		"external":             {request{Provider: "go", Interfaces: []string{"net1"}}, nil, []string{"dapl0 go net1 0 cm=rdma"}},
		"soft":                 {request{Provider: "auto"}, soft, []string{"dapl0 go transport=soft", "rail0 go transport=soft"}},
		"soft on an interface": {request{Provider: "auto", Interfaces: []string{"net1"}}, soft, []string{"dapl0 go net1 0 transport=soft"}},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := Render(tc.request, tc.ports)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, entriesOf(t, text)); diff != "" {
				t.Errorf("entries (-want +got):\n%s", diff)
			}
		})
	}
	if _, err := Render(request{Provider: "cma"}, []v1alpha1.Port{port("ib", "mlx5_0", "", 0)}); err == nil || !strings.Contains(err.Error(), "ib_ipoib") {
		t.Errorf("cma without a netdev gave %v", err)
	}
}

func TestNoAnnotationAddsALineOrAnOption(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "b", "net1", "x.y", "7", ",", ",", "\n", "\r", " ", "\t", `"`, `\`, "#", "\x00", "\u2028", "=", "cm=socket"}
	text := func() string {
		var b strings.Builder
		for range random.IntN(5) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		return b.String()
	}
	accepted := 0
	for range 5000 {
		request, err := Parse(map[string]string{
			v1alpha1.AnnotationRDMA: "external", v1alpha1.AnnotationProvider: "go",
			v1alpha1.AnnotationInterfaces: text(), v1alpha1.AnnotationAliases: text(),
		})
		if err != nil {
			continue
		}
		accepted++
		file, err := Render(request, nil)
		if err != nil {
			t.Fatalf("%+v was admitted but cannot be rendered: %v", request, err)
		}
		entries := entriesOf(t, file)
		if len(entries) != len(request.Interfaces)+len(request.Aliases) || len(strings.Fields(strings.Join(entries, " "))) != 5*len(entries) {
			t.Fatalf("%+v gave:\n%s", request, file)
		}
	}
	if accepted < 100 {
		t.Errorf("only %d inputs were admitted, too few to show anything", accepted)
	}
}
