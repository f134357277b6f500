// Package dashboardtest checks the queries of the chart's Grafana dashboard against real metrics.
package dashboardtest

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

var (
	metricName = regexp.MustCompile(`kubedapl_\w+`)
	// Labels stand in matchers, groupings, legends and label_values().
	labelUse = regexp.MustCompile(`[{,](\w+)[=!]|\b(?:by|on) \(([\w, ]+)\)|\{\{(\w+)\}\}|, (\w+)\)$`)
)

// Check fails the test if a query that ours picks names a metric that is not gathered, or a label that its metrics lack.
func Check(t *testing.T, metrics prometheus.Collector, ours func(query string) bool) {
	t.Helper()
	labels := gather(t, metrics)
	checked := 0
	for _, query := range queries(t) {
		if !ours(query) {
			continue
		}
		checked++
		names := metricName.FindAllString(query, -1)
		if len(names) == 0 {
			t.Errorf("no metric of kubedapl is in: %s", query)
		}
		for _, name := range names {
			if labels[name] == nil {
				t.Errorf("there is no metric %s: %s", name, query)
				continue
			}
			for _, use := range labelUse.FindAllStringSubmatch(query, -1) {
				for label := range strings.SplitSeq(strings.Join(use[1:], ""), ", ") {
					if !labels[name][label] {
						t.Errorf("%s has no label %s: %s", name, label, query)
					}
				}
			}
		}
	}
	if checked == 0 {
		t.Error("the dashboard has no query of these metrics")
	}
}

// gather returns the set of labels of each metric.
func gather(t *testing.T, metrics prometheus.Collector) map[string]map[string]bool {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	labels := map[string]map[string]bool{}
	for _, family := range families {
		labels[family.GetName()] = map[string]bool{}
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels[family.GetName()][label.GetName()] = true
		}
	}
	return labels
}

// queries returns each variable's query, and each panel's followed by its legend.
func queries(t *testing.T) (all []string) {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	data, err := os.ReadFile(testenv.Path("charts", "kubedapl", "dashboard.json"))
	if err == nil {
		err = json.Unmarshal(data, &dashboard)
	}
	if err != nil {
		t.Fatalf("read the dashboard: %v", err)
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			all = append(all, variable.Query)
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, target.Expr+" "+target.LegendFormat)
		}
	}
	return all
}
