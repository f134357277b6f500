package deviceplugin

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/inventory"
)

func portMetric(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc("kubedapl_port_"+name, help, append([]string{"node", "device", "port", "slot", "pool", "transport", "model"}, more...), nil)
}

var (
	healthyMetric = portMetric("healthy", "1 if new pods may be given the port, else 0.")
	rateMetric    = portMetric("rate_bits_per_second", "The link's rate. Absent while it is down.")
	holdersMetric = portMetric("holders", "Containers that hold the port, not counting a DaplTest's runners.")
	warningMetric = portMetric("warning", "1 for each thing that will hold the port back.", "reason")
	errorsMetric  = portMetric("errors_total", "The port's standard error counters, and on Ethernet its netdev's.", "counter")
	driverMetric  = portMetric("driver_counter_total", "The driver's own counters, from hw_counters in sysfs.", "counter")

	trafficMetrics = []struct {
		desc    *prometheus.Desc
		counter string
		unit    float64
	}{
		{portMetric("transmit_bytes_total", "Data sent."), "port_xmit_data", 4},
		{portMetric("receive_bytes_total", "Data received."), "port_rcv_data", 4},
		{portMetric("transmit_packets_total", "Packets sent."), "port_xmit_packets", 1},
		{portMetric("receive_packets_total", "Packets received."), "port_rcv_packets", 1},
		{portMetric("transmit_wait_ticks_total", "Ticks in which the port had data but could not send, a sign of congestion."), "port_xmit_wait", 1},
	}
)

// Metrics returns a collector that reads the ports' counters when it is scraped. What cannot be read is left out.
func (p *Plugin) Metrics() prometheus.Collector {
	return uncheckedCollector(func(metrics chan<- prometheus.Metric) {
		current, _ := p.resources.get()
		held, _ := p.holders.get()
		containers := holdersByPort(current, held)
		for _, port := range current.inventory.Ports {
			s := port.Status
			if s.Unused {
				continue
			}
			emit := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, more ...string) {
				labels := append([]string{p.config.NodeName, s.Device, strconv.Itoa(int(s.Port)), s.Slot, s.Pool, string(s.Transport), s.Model}, more...)
				if metric, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil { // a name may not be UTF-8
					metrics <- metric
				}
			}
			emit(healthyMetric, prometheus.GaugeValue, float64(countHealthy([]inventory.Port{port})))
			if s.BitsPerSecond > 0 {
				emit(rateMetric, prometheus.GaugeValue, float64(s.BitsPerSecond))
			}
			if held.known() {
				emit(holdersMetric, prometheus.GaugeValue, float64(len(containers[port.ID()])))
			}
			for _, warning := range s.Warnings {
				emit(warningMetric, prometheus.GaugeValue, 1, string(warning.Reason))
			}
			// A hung adapter would hold up the scrape, and idle virtual functions would keep the firmware busy.
			if s.State == v1alpha1.PortStateUnknown || port.Virtual() && len(containers[port.ID()]) == 0 {
				continue
			}
			for _, traffic := range trafficMetrics {
				if value, ok := port.Sysfs.Counter(traffic.counter); ok {
					emit(traffic.desc, prometheus.CounterValue, float64(value)*traffic.unit)
				}
			}
			for counter, value := range port.Sysfs.StandardErrors() {
				emit(errorsMetric, prometheus.CounterValue, float64(value), counter)
			}
			for counter, value := range port.Sysfs.DriverCounters() {
				emit(driverMetric, prometheus.CounterValue, float64(value), counter)
			}
		}
	})
}

// uncheckedCollector describes nothing, as its metrics come and go with the ports.
type uncheckedCollector func(chan<- prometheus.Metric)

func (uncheckedCollector) Describe(chan<- *prometheus.Desc)           {}
func (f uncheckedCollector) Collect(metrics chan<- prometheus.Metric) { f(metrics) }

// holdersByPort returns the set of containers on each port, by the port's ID.
func holdersByPort(current resourceSet, held holders) map[string]map[v1alpha1.GrantKey]bool {
	containers := map[string]map[v1alpha1.GrantKey]bool{}
	for _, h := range held.list {
		if h.grant.Resource == v1alpha1.ResourceProbe {
			continue
		}
		container := h.grant.Key()
		container.Resource, container.Claim = "", "" // it may hold a port through two
		for _, port := range current.held(h) {
			if containers[port.ID()] == nil {
				containers[port.ID()] = map[v1alpha1.GrantKey]bool{}
			}
			containers[port.ID()][container] = true
		}
	}
	return containers
}
