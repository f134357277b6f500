package testwebhook

import (
	"context"
	"errors"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/controllers/internal/timetable"
)

// shortestTTL gives the schedule time to see a test's verdict before the test goes.
const shortestTTL = 60

// admitSchedule holds whoever writes a schedule's spec to the rights that its test needs, since
// the test will be created with the operator's.
func (h *handler) admitSchedule(ctx context.Context, req admission.Request) admission.Response {
	schedule, onlySuspends, err := h.decodeSchedule(req)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if onlySuspends {
		return admission.Allowed("") // to stop a schedule takes no further right, and it need not be valid
	}

	template := field.NewPath("spec", "jobTemplate")
	_, err = timetable.Parse(schedule.Spec.Schedule, schedule.Spec.TimeZone)
	if err := errors.Join(err, validateTemplate(&schedule.Spec.JobTemplate, template).ToAggregate()); err != nil {
		return admission.Denied(err.Error())
	}
	return h.admitSpec(ctx, req, &schedule.Spec.JobTemplate.Spec, template.Child("spec"))
}

// decodeSchedule returns the schedule that req writes, and whether its only change to the spec is to suspend it.
func (h *handler) decodeSchedule(req admission.Request) (schedule v1alpha1.DaplTestSchedule, onlySuspends bool, err error) {
	var old v1alpha1.DaplTestSchedule
	err = h.decoder.Decode(req, &schedule)
	if req.Operation == admissionv1.Update {
		err = errors.Join(err, h.decoder.DecodeRaw(req.OldObject, &old))
	}
	old.Spec.Suspend = true
	return schedule, equality.Semantic.DeepEqual(old.Spec, schedule.Spec), err
}

func validateTemplate(template *v1alpha1.DaplTestTemplate, path *field.Path) field.ErrorList {
	problems := slices.Concat(
		metavalidation.ValidateLabels(template.Metadata.Labels, path.Child("metadata", "labels")),
		apivalidation.ValidateAnnotations(template.Metadata.Annotations, path.Child("metadata", "annotations")),
	)
	if ttl := template.Spec.TTLSecondsAfterFinished; ttl != nil && *ttl < shortestTTL {
		problems = append(problems, field.Invalid(path.Child("spec", "ttlSecondsAfterFinished"), *ttl,
			"must be at least 60, or the schedule could miss the verdict; to keep no tests, set the history limits to 0"))
	}
	return problems
}
