package deviceplugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin/internal/memlock"
	"github.com/kubedapl/kubedapl/node/inventory"
)

func condition(kind string, well bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if well {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: fmt.Sprintf("%.4000s", message)}
}

func namespacesCondition(inv inventory.Inventory) metav1.Condition {
	if !inv.ExclusiveNamespaces {
		return condition(v1alpha1.ConditionSharedNamespaces, true, "Shared", "Every pod can open the ports that it is granted.")
	}
	return condition(v1alpha1.ConditionSharedNamespaces, false, "Exclusive",
		"In exclusive RDMA namespace mode only pods with hostNetwork can open these ports. Give other pods a VF with the SR-IOV plugin, rdma-cni and "+
			v1alpha1.AnnotationRDMA+": external, or set `options ib_core netns_mode=1` in /etc/modprobe.d and reboot.")
}

func selectorsCondition(inv inventory.Inventory) metav1.Condition {
	if len(inv.Unmatched) == 0 {
		return condition(v1alpha1.ConditionSelectorsMatch, true, "Matched", "Every selector and quarantine entry matches a port.")
	}
	return condition(v1alpha1.ConditionSelectorsMatch, false, "NoPort",
		"No port of this node falls under: "+strings.Join(inv.Unmatched, ", ")+". If one should, compare it with the ports and skipped devices in kubectl describe rdmanode.")
}

// memlockCondition takes the reason why NRI lifts no limits, or nil.
func memlockCondition(nri error, runtimeUnlimited bool) metav1.Condition {
	switch {
	case nri == nil:
		return condition(v1alpha1.ConditionMemlockLifted, true, "NRI", "Containers that hold RDMA devices may lock any amount of memory.")
	case runtimeUnlimited:
		return condition(v1alpha1.ConditionMemlockLifted, true, "RuntimeUnlimited", "The container runtime sets no limit on locked memory.")
	}
	return condition(v1alpha1.ConditionMemlockLifted, false, "NoNRI",
		"Containers keep the runtime's limit on locked memory, so registering large buffers fails. Enable NRI in the runtime "+
			"(containerd 1.7.7 or CRI-O 1.29, and later), or set LimitMEMLOCK=infinity in its systemd unit. Cause: "+nri.Error())
}

// liftMemlock keeps p.memlock current until ctx ends.
func (p *Plugin) liftMemlock(ctx context.Context) {
	unlimited := memlock.IsUnlimited()
	if p.config.NRISocket == "" {
		p.memlock.set(memlockCondition(errors.New("NRI is turned off by the chart's devicePlugin.nri"), unlimited))
		return
	}
	failures := newFailureLog(ctx, "Lift the limit on locked memory")
	memlock.Run(ctx, p.config.NRISocket, func(err error) {
		failures.note(err)
		p.memlock.set(memlockCondition(err, unlimited))
	})
}
