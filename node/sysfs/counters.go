package sysfs

import (
	"slices"

	"github.com/kubedapl/kubedapl/internal/counter"
)

// Counter reads one file of the port's counters/. It is not ok if it cannot be read, or has
// stuck at its maximum and so would show no increase whatever happens.
func (p Port) Counter(name string) (value uint64, ok bool) {
	value, ok = p.Sub("counters").count(name)
	return value, ok && !counter.Saturated(name, value)
}

// StandardErrors reads those of InfiniBand's own error counters for which Counter is ok.
func (p Port) StandardErrors() map[string]uint64 {
	values := map[string]uint64{}
	for name := range counter.Standard() {
		if value, ok := p.Counter(name); ok {
			values[name] = value
		}
	}
	return values
}

// DriverCounters reads what it can of the port's hw_counters/, whose names depend on the driver.
func (p Port) DriverCounters() map[string]uint64 {
	values, dir := map[string]uint64{}, p.Sub("hw_counters")
	// lifespan is how long the kernel caches the others.
	for _, name := range slices.DeleteFunc(dir.Names(), func(name string) bool { return name == "lifespan" }) {
		if value, ok := dir.count(name); ok {
			values[name] = value
		}
	}
	return values
}

// Errors reads every counter of the port, its driver and its netdev that package counter lists.
func (p Port) Errors() map[string]uint64 {
	values, driver := p.StandardErrors(), p.Sub("hw_counters")
	if !p.Has("hw_counters") {
		driver = p.device.Sub("hw_counters") // cxgb4 counts for the whole adapter
	}
	for _, dir := range []Dir{driver, p.statistics()} {
		for _, name := range dir.Names() {
			if counter.KindOf(name) == counter.None {
				continue
			}
			if value, ok := dir.count(name); ok {
				values[name] = value
			}
		}
	}
	return values
}
