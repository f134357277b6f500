package report

import (
	"embed"
	"html/template"
	"io"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	htmlFindings = 50
	htmlMisses   = 100
)

//go:embed page.html page.css overview.html
var pageFiles embed.FS

var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"port": portName, "trouble": trouble, "heading": heading, "rates": rates, "latencies": latencies,
}).ParseFS(pageFiles, "*"))

type page struct {
	*Report

	Title, Tally string
	Shown        []v1alpha1.Finding
	Misses       []v1alpha1.Result
	// MoreFindings and MoreMisses count what is not shown.
	MoreFindings, MoreMisses int
	// Overview and HeatMaps are nil if they would be empty.
	Overview *overview
	HeatMaps *heatMaps
	Warnings []warningRow
}

// WriteHTML writes one page, with an overview of the ports and a heat map for each rail.
// It has no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{Report: r, Title: r.title(), Tally: r.tally(), Shown: r.Findings[:min(len(r.Findings), htmlFindings)]}
	p.MoreFindings = len(r.Findings) - len(p.Shown)
	p.Misses, p.MoreMisses = r.misses(htmlMisses)
	nodes, cells := nodeOrder(r.Results), r.portCells()
	if len(nodes) > 0 {
		p.HeatMaps = newHeatMaps(r, nodes)
	}
	if len(cells) > 0 {
		p.Overview, p.Warnings = newOverview(r, nodes, cells), warningRows(cells)
	}
	return pageTemplate.Execute(w, p)
}
