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

// StandardErrors reads what it can of InfiniBand's own error counters and, on Ethernet, of the netdev's.
// Like Counter, it leaves out those that have stuck.
func (p Port) StandardErrors() map[string]uint64 {
	values := p.standardErrors(everyCounter)
	for name := range counter.Standard() {
		if counter.Saturated(name, values[name]) {
			delete(values, name)
		}
	}
	return values
}

// LinkErrors reads the counters by which the port's own link is judged, stuck or not.
func (p Port) LinkErrors() map[string]uint64 { return p.standardErrors(counter.JudgesLink) }

func (p Port) standardErrors(wanted func(name string) bool) map[string]uint64 {
	values := map[string]uint64{}
	for name := range counter.Standard() {
		if !wanted(name) {
			continue
		}
		if value, ok := p.Sub("counters").count(name); ok {
			values[name] = value
		}
	}
	p.statistics().errors(values, wanted)
	if drops, ok := p.ethernet().count(counter.CarrierDrops); ok && wanted(counter.CarrierDrops) {
		values[counter.CarrierDrops] = drops
	}
	return values
}

// errors adds to values the wanted error counters in d.
func (d Dir) errors(values map[string]uint64, wanted func(name string) bool) {
	for _, name := range d.Names() {
		if counter.KindOf(name) == counter.None || !wanted(name) {
			continue
		}
		if value, ok := d.count(name); ok {
			values[name] = value
		}
	}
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
	driver.errors(values, everyCounter)
	return values
}

func everyCounter(string) bool { return true }
