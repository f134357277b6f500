package survey

import (
	"fmt"
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/display"
)

// A likeness is the same for ports that should agree.
type likeness struct{ pool, model string }

// A tally counts the ports of each likeness that have each value. The zero value of T is unknown, and not counted.
type tally[T comparable] map[likeness]map[T]int

func (t tally[T]) add(like likeness, value T) {
	var unknown T
	if value == unknown {
		return
	}
	if t[like] == nil {
		t[like] = map[T]int{}
	}
	t[like][value]++
}

// usual returns the value that most similar ports have, and whether own is another.
func (t tally[T]) usual(like likeness, own T) (value T, odd bool) {
	total, most := 0, 0
	for candidate, count := range t[like] {
		if total += count; count > most {
			value, most = candidate, count
		}
	}
	return value, t[like][own] > 0 && value != own && 2*most > total
}

// Outliers knows what is usual among a cluster's similar ports.
type Outliers struct {
	mtu      tally[int32]
	firmware tally[string]
	rate     tally[int64]
}

// Outliers counts the MTUs in each pool, and the firmware versions and link rates of each model in it.
func (nodes Nodes) Outliers() Outliers {
	o := Outliers{tally[int32]{}, tally[string]{}, tally[int64]{}}
	for ports := range nodes {
		for _, port := range ports {
			o.mtu.add(likeness{pool: port.Pool}, port.MTU)
			if like := (likeness{port.Pool, port.Model}); port.Model != "" {
				o.firmware.add(like, port.Firmware)
				o.rate.add(like, port.BitsPerSecond)
			}
		}
	}
	return o
}

// Warnings returns port's own warnings, and then those that no one node can give.
func (o Outliers) Warnings(port v1alpha1.Port) []v1alpha1.PortWarning {
	warnings := slices.Clip(port.Warnings)
	add := func(reason v1alpha1.WarningReason, format string, own, usual any) {
		if !slices.ContainsFunc(warnings, func(w v1alpha1.PortWarning) bool { return w.Reason == reason }) {
			warnings = append(warnings, v1alpha1.PortWarning{Reason: reason, Message: fmt.Sprintf(format, own, usual)})
		}
	}
	like := likeness{port.Pool, port.Model}
	if usual, odd := o.rate.usual(like, port.BitsPerSecond); odd && port.BitsPerSecond < usual {
		add(v1alpha1.WarningLowLinkRate, "the link runs at %s, and most similar ports at %s; check its cable and the switch port's speed",
			display.Rate(port.BitsPerSecond), display.Rate(usual))
	}
	if usual, odd := o.mtu.usual(likeness{pool: port.Pool}, port.MTU); odd {
		add(v1alpha1.WarningOddMTU, "the MTU is %d, and that of most of the pool %d; make them equal", port.MTU, usual)
	}
	if usual, odd := o.firmware.usual(like, port.Firmware); odd {
		add(v1alpha1.WarningOddFirmware, "the firmware is %s, and that of most like adapters %s; bring them to one version", port.Firmware, usual)
	}
	return warnings
}
