// Package testwebhook checks what the schemas of DaplTest and DaplTestSchedule cannot: the tools'
// and cron's grammar, and that a test gives its author no power that they lack. It also records
// whether the author may change the verdicts of nodes.
package testwebhook

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// Setup serves the webhooks at the paths that the chart names.
func Setup(mgr manager.Manager, operatorNamespace string) {
	h := &handler{admission.NewDecoder(mgr.GetScheme()), mgr.GetClient(), mgr.GetAPIReader(), operatorNamespace}
	for path, admit := range map[string]admission.HandlerFunc{
		"/mutate-dapltest":           h.mutateTest,
		"/mutate-dapltestschedule":   h.mutateSchedule,
		"/validate-dapltest":         h.admitTest,
		"/validate-dapltestschedule": h.admitSchedule,
		"/validate-exec":             h.admitExec,
	} {
		mgr.GetWebhookServer().Register(path, &admission.Webhook{Handler: admit})
	}
}

type handler struct {
	decoder           admission.Decoder
	client            client.Writer
	live              client.Reader
	operatorNamespace string
}

// admitTest need only be called on CREATE, since a test's spec cannot change.
func (h *handler) admitTest(ctx context.Context, req admission.Request) admission.Response {
	var test v1alpha1.DaplTest
	if err := h.decoder.Decode(req, &test); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	return h.admitSpec(ctx, req, &test.Spec, field.NewPath("spec"))
}

func (h *handler) admitSpec(ctx context.Context, req admission.Request, spec *v1alpha1.DaplTestSpec, path *field.Path) admission.Response {
	problems := validate(spec, path)
	// Whoever may act in a test's namespace can sway its results.
	if spec.OnFault == v1alpha1.OnFaultQuarantine && req.Namespace != h.operatorNamespace {
		problems = append(problems, field.Forbidden(path.Child("onFault"),
			"Quarantine takes ports from everyone, so it is accepted only in namespace "+h.operatorNamespace+"; use Report here"))
	}
	if len(problems) > 0 {
		return admission.Denied(problems.ToAggregate().Error())
	}
	needs := []need{{req.Namespace, "a DaplTest runs pods there"}}
	if spec.Runner.Image != "" && spec.Pool != v1alpha1.PoolSoft {
		needs = append(needs, need{h.operatorNamespace, "runner.image would hold every port of a node; leave it out, or use pool soft"})
	}
	if ptr.Deref(spec.RecordVerdicts, false) { // a later mutating webhook may have set it
		needs = append(needs, need{h.operatorNamespace, "recordVerdicts changes the verdicts of nodes"})
	}
	response := h.authorize(ctx, req.UserInfo, needs...)
	if response.Allowed && spec.Pool != v1alpha1.PoolSoft {
		response = h.authorizeHardware(ctx, req.UserInfo, spec.Pool)
	}
	return response.WithWarnings(warnings(spec)...)
}
