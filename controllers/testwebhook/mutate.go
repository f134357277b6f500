package testwebhook

import (
	"context"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// mutateTest need only be called on CREATE, since a test's spec cannot change.
func (h *handler) mutateTest(ctx context.Context, req admission.Request) admission.Response {
	var test v1alpha1.DaplTest
	if err := h.decoder.Decode(req, &test); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return h.setRecordVerdicts(ctx, req, &test.Spec, "/spec")
}

// mutateSchedule counts whoever writes a schedule's spec as the author of its tests.
func (h *handler) mutateSchedule(ctx context.Context, req admission.Request) admission.Response {
	schedule, onlySuspends, err := h.decodeSchedule(req)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if onlySuspends {
		return admission.Allowed("")
	}
	return h.setRecordVerdicts(ctx, req, &schedule.Spec.JobTemplate.Spec, "/spec/jobTemplate/spec")
}

// setRecordVerdicts patches the spec at path, which the schema's defaults have created if the author did not.
// It never turns false into true, so the test of a tenant's schedule gains nothing when the operator creates it.
func (h *handler) setRecordVerdicts(ctx context.Context, req admission.Request, spec *v1alpha1.DaplTestSpec, path string) admission.Response {
	asked := spec.RecordVerdicts
	if asked != nil && !*asked {
		return admission.Allowed("")
	}
	allowed, err := h.mayCreatePods(ctx, req.UserInfo, h.operatorNamespace)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	response := admission.Patched("", jsonpatch.NewOperation("add", path+"/recordVerdicts", allowed))
	if asked != nil && !allowed {
		return response.WithWarnings("recordVerdicts is set to false, because it takes the right to create pods in namespace " + h.operatorNamespace)
	}
	return response
}
