package report

import (
	"slices"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/fabric/diagnose"
)

// Findings puts a diagnosis's findings into words, the gravest first.
func Findings(d *diagnose.Diagnosis) []v1alpha1.Finding { return slices.Clone(d.Findings) }

// Verdict judges a test that has ended, given how many results it planned. Its sentence has no full stop.
func Verdict(d *diagnose.Diagnosis, planned int) (v1alpha1.Phase, string) { return d.Verdict(planned) }

// NodeSentence puts one node's verdict into words, without a full stop.
func NodeSentence(verdict diagnose.NodeVerdict) string { return verdict.Sentence }
