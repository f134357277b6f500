package testrun

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/rdmanode"
)

var (
	testsEnded = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kubedapl_tests_total", Help: "DaplTests that have ended.",
	}, []string{"pool", "phase"})
	testResults = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kubedapl_test_results_total", Help: "Planned results of the DaplTests that have ended.",
	}, []string{"pool", "outcome"})
	testFindings = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kubedapl_test_findings_total", Help: "Findings in the status of the DaplTests that have ended.",
	}, []string{"pool", "kind"})
	testDuration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "kubedapl_test_duration_seconds", Help: "Time from a DaplTest's start to its verdict.",
		Buckets: prometheus.ExponentialBuckets(15, 2, 12),
	}, []string{"pool"})
	quarantineChanges = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kubedapl_test_quarantine_changes_total", Help: "Ports that DaplTests have quarantined or released.",
	}, []string{"change"})

	lastTestPassed = prometheus.NewDesc("kubedapl_node_last_test_passed",
		"1 if the node passed its last DaplTest, and 0 if its verdict is Failed or Incomplete.", []string{"node", "pool"}, nil)
	lastTestTime = prometheus.NewDesc("kubedapl_node_last_test_timestamp_seconds",
		"When the node's last DaplTest ended.", []string{"node", "pool"}, nil)
	portsInQuarantine = prometheus.NewDesc("kubedapl_node_quarantined_ports",
		"The node's ports that are in quarantine.", []string{"node"}, nil)
	pluginStale = prometheus.NewDesc("kubedapl_node_plugin_stale",
		"1 if the node's device plugin has stopped sending its heartbeat.", []string{"node"}, nil)
)

// countTest counts a test whose verdict has just been written.
func countTest(status *v1alpha1.DaplTestStatus) {
	if status.StartTime == nil {
		// Its pool may be any word that a user typed, which must not become a series.
		testsEnded.WithLabelValues("", string(status.Phase)).Inc()
		return
	}
	testsEnded.WithLabelValues(status.Pool, string(status.Phase)).Inc()
	testDuration.WithLabelValues(status.Pool).Observe(status.CompletionTime.Sub(status.StartTime.Time).Seconds())
	for outcome, count := range map[v1alpha1.Outcome]int32{
		v1alpha1.OutcomePassed: status.Passed, v1alpha1.OutcomeSlow: status.Slow,
		v1alpha1.OutcomeFailed: status.Failed, v1alpha1.OutcomeNotRun: status.NotRun,
	} {
		testResults.WithLabelValues(status.Pool, string(outcome)).Add(float64(count))
	}
	for _, finding := range status.Findings {
		testFindings.WithLabelValues(status.Pool, string(finding.Kind)).Inc()
	}
}

// nodeMetrics reads RDMANodes at each scrape, so its series survive a restart and go with their node.
type nodeMetrics struct{ cache client.Reader }

// Start serves the metrics while this operator leads, so that two replicas do not double them.
func (m nodeMetrics) Start(ctx context.Context) error {
	if err := metrics.Registry.Register(m); err != nil {
		return fmt.Errorf("register the metrics of nodes: %w", err)
	}
	defer metrics.Registry.Unregister(m)
	<-ctx.Done()
	return nil
}

// Describe implements prometheus.Collector.
func (nodeMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{lastTestPassed, lastTestTime, portsInQuarantine, pluginStale} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector.
func (m nodeMetrics) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var nodes v1alpha1.RDMANodeList
	if err := m.cache.List(ctx, &nodes, client.UnsafeDisableDeepCopy); err != nil {
		samples <- prometheus.NewInvalidMetric(lastTestPassed, err)
		return
	}
	for i := range nodes.Items {
		node := &nodes.Items[i]
		samples <- prometheus.MustNewConstMetric(portsInQuarantine, prometheus.GaugeValue, float64(len(node.Spec.Quarantine)), node.Name)
		if rdmanode.Retired(ctx, m.cache, node) {
			continue
		}
		samples <- prometheus.MustNewConstMetric(pluginStale, prometheus.GaugeValue, oneIf(node.Status.Stale(time.Now())), node.Name)
		for _, last := range node.Status.Verdicts() {
			samples <- prometheus.MustNewConstMetric(lastTestPassed, prometheus.GaugeValue, oneIf(last.Phase == v1alpha1.PhasePassed), node.Name, last.Pool)
			samples <- prometheus.MustNewConstMetric(lastTestTime, prometheus.GaugeValue, float64(last.Time.Unix()), node.Name, last.Pool)
		}
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
