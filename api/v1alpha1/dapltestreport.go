package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubedapl/kubedapl/internal/cause"
)

func init() { register(&DaplTestReport{}, &DaplTestReportList{}) }

// DaplTestReport holds part of the record of the DaplTest that owns it, in at most 640 KiB.
// Each holds a decision about what to run, some results of one round, or part of the final diagnosis.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Test",type=string,JSONPath=`.metadata.labels.kubedapl\.io/test`
// +kubebuilder:printcolumn:name="Round",type=integer,JSONPath=`.round`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DaplTestReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Round is the round that the results come from, counting from 1.
	// +optional
	Round int32 `json:"round,omitempty"`
	// Results are the results. Each planned run appears in exactly one of a test's reports.
	// +optional
	// +listType=atomic
	Results []Result `json:"results,omitempty"`
	// NotTested lists the nodes whose runners were missing for some of these results.
	// +optional
	// +listType=atomic
	NotTested []NotTested `json:"notTested,omitempty"`
	// Plan is the plan or a later addition to it, in a form that is private to the operator.
	// +optional
	Plan []byte `json:"plan,omitempty"`
	// Findings go on from those in the test's status, in the order of the reports' names.
	// +optional
	// +listType=atomic
	Findings []Finding `json:"findings,omitempty"`
	// Slow lists results that were stored as Passed, and that the final diagnosis found Slow.
	// +optional
	// +listType=atomic
	Slow []SlowResult `json:"slow,omitempty"`
}

// SlowResult marks a stored result as Slow. That is known only once there are others to compare it with.
type SlowResult struct {
	// Report is the name of the DaplTestReport that holds the result.
	Report string `json:"report"`
	// Index is the result's place in that report, from 0.
	// +kubebuilder:validation:Minimum=0
	Index int32 `json:"index"`
	// Cause is BelowLineRate or BelowPeers.
	Cause cause.Cause `json:"cause"`
	// Message gives the figures.
	Message string `json:"message"`
}

// DaplTestReportList is a list of DaplTestReports.
//
// +kubebuilder:object:root=true
type DaplTestReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DaplTestReport `json:"items"`
}
