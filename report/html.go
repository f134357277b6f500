package report

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	htmlFindings = 50
	htmlMisses   = 100
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"port": portName, "trouble": trouble, "heading": heading, "rates": rates, "latencies": latencies,
}).Parse(pageSource))

type page struct {
	*Report

	Title, Tally string
	Shown        []v1alpha1.Finding
	Misses       []v1alpha1.Result
	// MoreFindings and MoreMisses count what is not shown.
	MoreFindings, MoreMisses int
	HeatMaps                 *heatMaps
}

// WriteHTML writes one page, with a heat map for each rail. It has no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{Report: r, Title: r.title(), Tally: r.tally(), Shown: r.Findings[:min(len(r.Findings), htmlFindings)], HeatMaps: newHeatMaps(r)}
	p.MoreFindings = len(r.Findings) - len(p.Shown)
	p.Misses, p.MoreMisses = r.misses(htmlMisses)
	return pageTemplate.Execute(w, p)
}
