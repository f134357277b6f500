package report

import (
	"fmt"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// maxWarnings keeps a finding about many ports short.
const maxWarnings = 3

func warningsIn(results []v1alpha1.Result) map[v1alpha1.PortRef][]v1alpha1.PortWarning {
	warnings := map[v1alpha1.PortRef][]v1alpha1.PortWarning{}
	for i := range results {
		if r := &results[i]; len(r.ClientPort.Warnings) > 0 {
			warnings[r.Client] = r.ClientPort.Warnings
		}
	}
	return warnings
}

// warned gives the first warnings of a finding's ports, as sentences to follow its evidence.
func warned(f diagnose.Finding, warnings map[v1alpha1.PortRef][]v1alpha1.PortWarning) string {
	var said []string
	for _, port := range f.Ports {
		for _, warning := range warnings[port] {
			if len(said) < maxWarnings {
				said = append(said, fmt.Sprintf(" Port %s has the warning %s: %s.", portName(port), warning.Reason, strings.TrimSuffix(warning.Message, ".")))
			}
		}
	}
	return strings.Join(said, "")
}
