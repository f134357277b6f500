package executor

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/planner"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/fabric/plan"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/podrequest"
	"github.com/kubedapl/kubedapl/runner/runnerapi"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func TestRunnersOpenPortsAsPodsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 2))
	compared := map[string]int{}
	for range 3000 {
		port := v1alpha1.Port{
			Device: "mlx5_3", Port: pick[int32](random, 1, 2), Netdev: pick(random, "eth3", "eth3", ""), Pool: "compute",
			Transport: pick(random, v1alpha1.TransportIB, v1alpha1.TransportRoCE, v1alpha1.TransportIWARP, v1alpha1.TransportSoft),
		}
		for _, option := range []string{pick(random, "cm=rdma", "cm=socket"), "tos=106", "sl=3", "pkey=0x8001", "gid=3", "crc=on"} {
			if random.IntN(5) == 0 {
				port.Params += " " + option
			}
		}
		provider, interfaces := pick(random, "go", "go", "cma", "scm"), pick(random, nil, []string{"net1"})
		request := podrequest.Request{Provider: podrequest.Provider(provider), Interfaces: interfaces}
		file, podErr := podrequest.Render(request, []v1alpha1.Port{port})

		a := &attempt{Round: &Round{
			spec: &v1alpha1.DaplTestSpec{Provider: v1alpha1.Provider(provider), Runner: v1alpha1.Runner{Interfaces: interfaces}},
			plan: &planner.Plan{Pool: port.Pool, HostNetwork: pick(random, true, false)},
		}}
		job, failure := a.job(plan.Port{PortRef: port.Ref("n1"), Transport: port.Transport, Netdev: port.Netdev, Params: port.Params}, &parsedTest{}, false)
		if failure != nil {
			// Only a runner gives the pool's params to a stock provider, so only it can find them impossible.
			if failure.Cause.Class() != cause.Setup || podErr == nil && !strings.Contains(failure.Message, "cannot honour") {
				t.Fatalf("%+v with %s on %v: a pod opens it, but a runner says %+v", port, provider, interfaces, failure)
			}
			continue
		}
		if podErr != nil {
			t.Fatalf("%+v with %s on %v: a runner opens it, but a pod gets %v", port, provider, interfaces, podErr)
		}
		parsed, err := datconf.Parse("dat.conf", []byte(file))
		must(t, err)
		entry := parsed.Entries[0]
		if entry.IAParams != job.Adapter.IAParams || (job.Tool == runnerapi.ToolDapltest) != (entry.Provider() == datconf.Go) {
			t.Fatalf("%+v with %s on %v: a pod has %+v, a runner %+v", port, provider, interfaces, entry, job.Adapter)
		}
		if params, err := entry.Params(); err != nil || (params.CM == "") != (port.Transport == v1alpha1.TransportSoft) {
			t.Fatalf("%+v: %q leaves the connection manager open (%v)", port, entry.IAParams, err)
		}
		if strings.Contains(port.Params, "tos=") && !strings.Contains(entry.IAParams+strings.Join(job.Adapter.Environment, " "), "=106") {
			t.Fatalf("%+v: the runner's %+v lacks the pool's tos", port, job.Adapter)
		}
		compared[provider]++
	}
	if min(compared["go"], compared["cma"], compared["scm"]) < 100 {
		t.Errorf("too few were compared to show anything: %v", compared)
	}
}

func TestWhatFollowsFromATestsArguments(t *testing.T) {
	for arguments, want := range map[string]parsedTest{
		lineRateArgs:              {traffic: v1alpha1.TrafficLineRate, heavy: true, timeout: 10 * time.Second},
		"-T P -i 200 -p 1 RR 4":   {traffic: v1alpha1.TrafficSmall, timeout: 10 * time.Second},
		"-T P -i 20 RW 4096":      {traffic: v1alpha1.TrafficLarge, timeout: 10 * time.Second},
		"-T P -i 20000 RR 100000": {traffic: v1alpha1.TrafficLarge, heavy: true, timeout: 10 * time.Second},
	} {
		got := parseTest(v1alpha1.Test{Args: arguments, Timeout: &metav1.Duration{Duration: 10 * time.Second}})
		if got.traffic != want.traffic || got.heavy != want.heavy || got.timeout != want.timeout {
			t.Errorf("%s: got %s, heavy %t, timeout %s", arguments, got.traffic, got.heavy, got.timeout)
		}
	}
}
