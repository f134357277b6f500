package monitor

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/mesh"
)

var (
	faultsOpened = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kubedapl_monitor_faults_total", Help: "Faults that the monitor has opened.",
	}, []string{"pool", "kind"})

	portLabels = []string{"node", "device", "port", "slot", "pool"}

	probes     = prometheus.NewDesc("kubedapl_monitor_probes_total", "Probes to and from the port.", portLabels, nil)
	lostProbes = prometheus.NewDesc("kubedapl_monitor_lost_probes_total", "Probes to and from the port that were not answered in time.", portLabels, nil)
	roundTrip  = prometheus.NewDesc("kubedapl_monitor_round_trip_seconds", "The median time of the port's latest probes.", portLabels, nil)
	portState  = prometheus.NewDesc("kubedapl_monitor_port_state", "1 for the port's state: Healthy, Faulty, Affected or Unknown.",
		append([]string{"state"}, portLabels...), nil)
	stall      = prometheus.NewDesc("kubedapl_monitor_stall_seconds", "The longest that the host kept its agent waiting, in the last round.", []string{"node"}, nil)
	wideFaults = prometheus.NewDesc("kubedapl_monitor_wide_faults", "The pool's open faults that single out no port.", []string{"pool"}, nil)
)

// Describe implements prometheus.Collector.
func (*monitor) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{probes, lostProbes, roundTrip, portState, stall, wideFaults} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector. A slow scrape does not hold up the rounds.
func (m *monitor) Collect(samples chan<- prometheus.Metric) {
	ports, stalls, faults := m.snapshot()
	for node, longest := range stalls {
		samples <- prometheus.MustNewConstMetric(stall, prometheus.GaugeValue, longest.Seconds(), node)
	}
	for pool, count := range faults {
		samples <- prometheus.MustNewConstMetric(wideFaults, prometheus.GaugeValue, float64(count), pool)
	}
	for _, p := range ports {
		labels := []string{string(cmp.Or(p.State, v1alpha1.MonitorUnknown)), p.Port.Node, p.Port.Device, strconv.Itoa(int(p.Port.Port)), p.Port.Slot, p.Pool}
		samples <- prometheus.MustNewConstMetric(portState, prometheus.GaugeValue, 1, labels...)
		samples <- prometheus.MustNewConstMetric(probes, prometheus.CounterValue, float64(p.Probes), labels[1:]...)
		samples <- prometheus.MustNewConstMetric(lostProbes, prometheus.CounterValue, float64(p.Lost), labels[1:]...)
		if p.RoundTrip > 0 {
			samples <- prometheus.MustNewConstMetric(roundTrip, prometheus.GaugeValue, p.RoundTrip.Seconds(), labels[1:]...)
		}
	}
}

func (m *monitor) snapshot() (ports []mesh.PortStatus, stalls map[string]time.Duration, wideFaults map[string]int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stalls = maps.Collect(m.mesh.Stalls())
	for node := range stalls {
		ports = slices.AppendSeq(ports, m.mesh.Ports(node))
	}
	wideFaults = map[string]int{}
	for _, pool := range m.mesh.Pools() {
		wideFaults[pool] = len(m.mesh.WideFaults(pool))
	}
	return ports, stalls, wideFaults
}
