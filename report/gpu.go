package report

import (
	"fmt"

	"github.com/kubedapl/kubedapl/fabric/diagnose"
	"github.com/kubedapl/kubedapl/internal/display"
)

const gpuPathAdvice = "Leave the cables alone, and check the way to the GPU: " +
	"that the runner has the one beside each port, ACS on the PCIe switches between them, the IOMMU, and the GPU's own PCIe link."

func gpuPathSummary(f diagnose.Finding) string {
	one := len(f.Ports) == 1
	ports := either(one, "Port "+portName(f.Ports[0]), fmt.Sprintf("%s on %s", display.Plural(len(f.Ports), "port"), list(f.Nodes)))
	if f.Slow {
		return fmt.Sprintf("%s %s fast from host memory and slow from GPU memory%s", ports, either(one, "is", "are"), atPercent(f))
	}
	return fmt.Sprintf("%s %s from host memory and %s from GPU memory", ports, either(one, "works", "work"), either(one, "fails", "fail"))
}
