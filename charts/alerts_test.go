package charts

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/internal/counter"
)

func TestTheAlertsWatchEveryCounterOfALinksOwnErrors(t *testing.T) {
	rules, err := os.ReadFile("kubedapl/alerts.yaml")
	must(t, err)
	var watched []string
	for _, match := range regexp.MustCompile(`counter=~"(.*?)"`).FindAllStringSubmatch(string(rules), -1) {
		watched = append(watched, strings.Split(match[1], "|")...)
	}
	slices.Sort(watched)
	if want := slices.Sorted(counter.OfKind(counter.Physical)); !slices.Equal(watched, want) {
		t.Errorf("the alerts watch %v, want %v", watched, want)
	}
}
