package charts

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/e2e/lab"
	"github.com/kubedapl/kubedapl/internal/counter"
)

func TestTheAlertsWatchEveryCounterOfErrorsAndLoss(t *testing.T) {
	rules, err := os.ReadFile("kubedapl/alerts.yaml")
	must(t, err)
	var watched []string
	for _, match := range regexp.MustCompile(`counter=~"(.*?)"`).FindAllStringSubmatch(string(rules), -1) {
		watched = append(watched, strings.Split(match[1], "|")...)
	}
	slices.Sort(watched)
	if want := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(counter.OfKind(counter.Physical)), counter.OfKind(counter.Loss)))); !slices.Equal(watched, want) {
		t.Errorf("the alerts watch %v, want %v", watched, want)
	}
}

func TestEachAlertFiresWhenItShould(t *testing.T) {
	const cases = "testdata/alerts.yaml"
	bin, err := lab.PrometheusBin(t.Context(), t.Output())
	must(t, err)
	if out, err := exec.CommandContext(t.Context(), filepath.Join(bin, "promtool"), "test", "rules", cases).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}

	rules, err := os.ReadFile("kubedapl/alerts.yaml")
	must(t, err)
	tested, err := os.ReadFile(cases)
	must(t, err)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		if !strings.Contains(string(tested), `alertname="`+alert[1]+`"`) {
			t.Errorf("%s has no case for %s", cases, alert[1])
		}
	}
}
