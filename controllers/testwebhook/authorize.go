package testwebhook

import (
	"context"
	"fmt"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// need is the right to create pods in a namespace.
type need struct{ namespace, because string }

func (h *handler) authorize(ctx context.Context, user authenticationv1.UserInfo, needs ...need) admission.Response {
	for _, need := range needs {
		switch allowed, err := h.mayCreatePods(ctx, user, need.namespace); {
		case err != nil:
			return admission.Errored(http.StatusInternalServerError, err)
		case !allowed:
			return admission.Denied(fmt.Sprintf("%s needs the right to create pods in namespace %s, because %s", user.Username, need.namespace, need.because))
		}
	}
	return admission.Allowed("")
}

// authorizeHardware asks for the right across the cluster, since the owner of a namespace has every right within it.
func (h *handler) authorizeHardware(ctx context.Context, user authenticationv1.UserInfo, pool string) admission.Response {
	allowed, err := h.may(ctx, user, authorizationv1.ResourceAttributes{Verb: "test", Group: v1alpha1.Group, Resource: "pools", Name: pool})
	if err == nil && !allowed {
		allowed, err = h.mayCreatePods(ctx, user, h.operatorNamespace)
	}
	switch {
	case err != nil:
		return admission.Errored(http.StatusInternalServerError, err)
	case !allowed:
		return admission.Denied(user.Username + " needs a ClusterRoleBinding to the role kubedapl-hardware-tester, " +
			"because this test loads adapters that others use; ask an administrator for one, or set pool: soft")
	}
	return admission.Allowed("")
}

func (h *handler) mayCreatePods(ctx context.Context, user authenticationv1.UserInfo, namespace string) (bool, error) {
	return h.may(ctx, user, authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "create", Resource: "pods"})
}

func (h *handler) may(ctx context.Context, user authenticationv1.UserInfo, action authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}, ResourceAttributes: &action,
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := h.client.Create(ctx, review); err != nil {
		return false, fmt.Errorf("ask whether %s may %s %s: %w", user.Username, action.Verb, action.Resource, err)
	}
	return review.Status.Allowed, nil
}
