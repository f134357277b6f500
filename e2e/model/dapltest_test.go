//go:build cgo

package model

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/e2e/sim"
	"github.com/kubedapl/kubedapl/e2e/sim/fakenode"
	"github.com/kubedapl/kubedapl/internal/testing/ibmodel"
	"github.com/kubedapl/kubedapl/internal/testing/netns"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

const nodes, rails = 4, 3

// A site is nodes whose ports are limited members of the default partition, as on most shared fabrics.
type site struct {
	*testing.T

	api   *sim.Cluster
	hosts map[string]ibmodel.Host
}

func (s *site) addNodes(prefix, params string) {
	ports := fakenode.Ports(v1alpha1.TransportIB, rails)
	for i := range ports {
		ports[i].Device, ports[i].Netdev, ports[i].Params = ibmodel.Device(i), "", params
	}
	for _, node := range fakenode.AddNodes(s, s.api, prefix, nodes, ports) {
		var err error
		s.hosts[node], err = ibmodel.AddHost(slices.Repeat([]ibmodel.Port{{PKeys: limitedDefault}}, rails)...)
		must(s.T, err)
	}
}

// test runs a short test that asks for no speed, since the nodes share this machine.
func (s *site) test(name, prefix, options string) v1alpha1.DaplTestStatus {
	s.Helper()
	return s.run(name, prefix, v1alpha1.Test{Name: "transfers", Args: "-T T -i 2 -V " + options + " client SR 256 server RW 8192 client RR 8192 2 server SR 256"})
}

func (s *site) run(name, prefix string, only v1alpha1.Test) v1alpha1.DaplTestStatus {
	s.Helper()
	test := &v1alpha1.DaplTest{
		ObjectMeta: metav1.ObjectMeta{Namespace: sim.Namespace, Name: name},
		Spec: v1alpha1.DaplTestSpec{
			NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{fakenode.LabelPrefix: prefix}},
			Tests:        []v1alpha1.Test{only},
		},
	}
	must(s.T, s.api.Create(s.Context(), test))
	testenv.Eventually(s, func() error {
		if err := s.api.Get(s.Context(), client.ObjectKeyFromObject(test), test); err != nil || test.Status.Phase.Finished() {
			return err
		}
		return fmt.Errorf("the status is %+v", test.Status)
	})
	s.Log(test.Status.Summary)
	return test.Status
}

// The operator, the API server and the runners are real.
func TestDaplTestOnSeveralRails(t *testing.T) {
	// The API server advertises the address of the default route, which here leads nowhere.
	must(t, netlink.RouteReplace(&netlink.Route{Gw: netip.MustParseAddr(netns.Addr).Next().AsSlice()}))
	s := &site{t, sim.Start(t), map[string]ibmodel.Host{}}
	s.api.StartOperator(t, sim.Build(t, "dapl-operator"))
	sysfs := sysfstest.New(t)
	port1 := sysfstest.IB().With(sysfstest.Files{"pkeys/0": "0x7fff", "pkeys/1": "0x8001"})
	for i, port := range fakenode.Ports(v1alpha1.TransportIB, rails) {
		sysfs.Add(sysfstest.Device{Name: ibmodel.Device(i), Parent: strings.TrimSuffix(port.Slot, "-p1"), Ports: []sysfstest.Files{port1}})
	}
	s.addNodes("tenant", "pkey=0x8001")
	s.addNodes("unset", "")
	dapltest := sim.Build(t, "dapltest")
	kubelets := fakenode.Kubelets{Dapltest: func(node string) []string {
		return s.hosts[node].Command("unshare", "--mount", "sh", "-ec", `mount --bind "$0/sys" /sys; exec "$@"`, sysfs.Root, dapltest)
	}}
	kubelets.Start(t, s.api.Config)

	if got := s.test("healthy", "tenant", ""); got.Phase != v1alpha1.PhasePassed || got.Passed != nodes*(nodes-1)*rails {
		t.Errorf("in their partition, the nodes gave %+v", got)
	}

	s.hosts["tenant2"].Set(1, ibmodel.Port{PKeys: []uint16{0x7fff, 0x8001}, SwitchMTU: 1024})
	got := s.test("faulty", "tenant", "--timeout 3s")
	if f := got.Findings; len(f) != 1 || f[0].Kind != v1alpha1.FindingPortFault || f[0].Node != "tenant2" || f[0].Device != "model1" || !f[0].Confirmed {
		t.Errorf("with one port behind a small MTU, the findings are %+v", f)
	}

	if log := got.Failures[0].Log; !strings.Contains(log, "model1 1") || !strings.Contains(log, "connecting to") {
		t.Errorf("the first failure has the log %q", log)
	}

	got = s.run("perftest", "tenant", v1alpha1.Test{Name: "write", Tool: v1alpha1.ToolPerftest, Args: "ib_write_bw -n 5 -s 8192"})
	failed := slices.IndexFunc(got.Findings, func(f v1alpha1.Finding) bool { return f.Kind == v1alpha1.FindingPortFault })
	if failed != 0 || got.Findings[0].Node != "tenant2" || got.Findings[0].Device != "model1" || got.Failed != 2*(nodes-1) ||
		!strings.Contains(got.Failures[0].Log, "Failed status 12") {
		t.Errorf("perftest gave %+v", got)
	}

	got = s.test("unset", "unset", "--timeout 1s")
	if f := got.Findings; got.Passed != 0 || len(f) != 1 || f[0].Kind != v1alpha1.FindingFabricFault || !strings.Contains(got.Summary, "pkey=") {
		t.Errorf("without pkey=, %d passed, and the findings are %+v", got.Passed, f)
	}
}
