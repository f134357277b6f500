package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() { register(&DaplTestSchedule{}, &DaplTestScheduleList{}) }

const (
	// LabelSchedule holds, on a DaplTest, the name of the DaplTestSchedule that created it.
	LabelSchedule = Group + "/schedule"
	// AnnotationScheduledTime holds the time at which such a test was due, in RFC 3339 form.
	AnnotationScheduledTime = Group + "/scheduled-time"
)

// DaplTestSchedule creates DaplTests at set times, as a CronJob creates Jobs.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=kubedapl
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52",message="the name of a DaplTestSchedule begins the names of its tests, so it may have at most 52 characters"
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Timezone",type=string,JSONPath=`.spec.timeZone`
// +kubebuilder:printcolumn:name="Suspend",type=boolean,JSONPath=`.spec.suspend`
// +kubebuilder:printcolumn:name="Active",type=string,JSONPath=`.status.active[0].name`
// +kubebuilder:printcolumn:name="Last passed",type=date,JSONPath=`.status.lastSuccessfulTime`
// +kubebuilder:printcolumn:name="Last failed",type=date,JSONPath=`.status.lastFailureTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DaplTestSchedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says when to run which test. A change applies to the tests that are created after it.
	Spec DaplTestScheduleSpec `json:"spec"`
	// Status outlasts the tests that it tells of.
	// +optional
	Status DaplTestScheduleStatus `json:"status,omitzero"`
}

// DaplTestScheduleSpec has the fields of a CronJob's spec.
type DaplTestScheduleSpec struct {
	// Schedule gives minute, hour, day of month, month and day of week, as in "0 3 * * *", or is a
	// macro such as @hourly.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Schedule string `json:"schedule"`
	// TimeZone is the zone of the schedule, by its name in the tz database, as in Europe/Berlin.
	// +optional
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
	// Suspend keeps further tests from being created. One that exists runs on.
	// +optional
	// +kubebuilder:default=false
	Suspend bool `json:"suspend,omitempty"`
	// ConcurrencyPolicy says what to do when a test is due and an earlier one has not ended: Allow
	// creates it, unless 10 have not ended; Forbid waits; Replace deletes the earlier one.
	// +optional
	// +kubebuilder:default=Allow
	ConcurrencyPolicy ConcurrencyPolicy `json:"concurrencyPolicy,omitempty"`
	// StartingDeadlineSeconds is how late a test may be created. Without it there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=10
	StartingDeadlineSeconds *int32 `json:"startingDeadlineSeconds,omitempty"`
	// SuccessfulJobsHistoryLimit is the number of Passed tests to keep.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	SuccessfulJobsHistoryLimit *int32 `json:"successfulJobsHistoryLimit,omitempty"`
	// FailedJobsHistoryLimit is the number of Failed and Incomplete tests to keep.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	FailedJobsHistoryLimit *int32 `json:"failedJobsHistoryLimit,omitempty"`
	// JobTemplate is the DaplTest to create. The default is one with no spec.
	// +optional
	// +kubebuilder:default={spec: {rails: Same, busyNodes: Test, network: Auto, provider: go, onFault: Report}}
	JobTemplate DaplTestTemplate `json:"jobTemplate,omitzero"`
}

// ConcurrencyPolicy is what a schedule does when a test is due before an earlier one has ended.
// +kubebuilder:validation:Enum=Allow;Forbid;Replace
type ConcurrencyPolicy string

// The concurrency policies.
const (
	ConcurrencyAllow   ConcurrencyPolicy = "Allow"
	ConcurrencyForbid  ConcurrencyPolicy = "Forbid"
	ConcurrencyReplace ConcurrencyPolicy = "Replace"
)

// DaplTestTemplate describes the tests of a schedule.
type DaplTestTemplate struct {
	// Metadata is added to each test.
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`
	// Spec is each test's spec.
	// +optional
	// +kubebuilder:default={rails: Same, busyNodes: Test, network: Auto, provider: go, onFault: Report}
	Spec DaplTestSpec `json:"spec,omitzero"`
}

// TemplateMetadata is the part of a test's metadata that a schedule may set.
type TemplateMetadata struct {
	// Labels are the tests' labels.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are the tests' annotations.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// DaplTestScheduleStatus tells of a schedule's latest tests.
type DaplTestScheduleStatus struct {
	// Active lists the tests that have not ended, oldest first.
	// +optional
	// +listType=atomic
	Active []corev1.ObjectReference `json:"active,omitempty"`
	// LastScheduleTime is when the latest test that was created was due.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
	// LastSuccessfulTime is when a test last ended as Passed.
	// +optional
	LastSuccessfulTime *metav1.Time `json:"lastSuccessfulTime,omitempty"`
	// LastFailureTime is when a test last ended as Failed or Incomplete, or was replaced.
	// +optional
	LastFailureTime *metav1.Time `json:"lastFailureTime,omitempty"`
}

// DaplTestScheduleList is a list of DaplTestSchedules.
//
// +kubebuilder:object:root=true
type DaplTestScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DaplTestSchedule `json:"items"`
}
