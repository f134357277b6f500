package deviceplugin

import (
	"testing"

	"github.com/kubedapl/kubedapl/internal/testing/kubelettest"
	"github.com/kubedapl/kubedapl/internal/testing/sysfstest"
	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

func TestANewPluginStandsByUntilTheOldOneExits(t *testing.T) {
	t.Parallel()
	kubelet := kubelettest.New(t)
	_, stopOld := startPlugin(t, apiAway(), sysfstest.New(t), kubelet)
	soft := map[string]int{"probe": 1, "soft": 1, "soft-all": 1}
	kubelet.AwaitHealthy(soft)

	next, _ := startPlugin(t, testenv.Start(t), twoRails(t), kubelet)
	testenv.Eventually(t, next.Ready)
	kubelet.AwaitHealthy(soft)

	stopOld()
	kubelet.AwaitHealthy(map[string]int{"probe": 1, "soft": 1, "soft-all": 1, "ib": 2, "ib-x2": 1, "ib-all": 1})
}
