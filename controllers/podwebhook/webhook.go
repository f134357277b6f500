// Package podwebhook turns a pod's kubedapl.io annotations into a request for ports and a mount for its dat.conf.
package podwebhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/survey"
)

// Setup serves the webhook at /mutate-pod.
func Setup(ctx context.Context, mgr manager.Manager, pools Pools) error {
	if pools.Default != "" && !slices.Contains(pools.names(), pools.Default) {
		return fmt.Errorf("default pool %q is not one of: %s", pools.Default, strings.Join(pools.names(), ", "))
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.RDMANode{}, factIndex, facts); err != nil {
		return fmt.Errorf("index RDMANodes by pool: %w", err)
	}
	mgr.GetWebhookServer().Register("/mutate-pod", &admission.Webhook{Handler: &handler{
		decoder: admission.NewDecoder(mgr.GetScheme()), nodes: mgr.GetCache(), pools: pools,
	}})
	return nil
}

type handler struct {
	decoder admission.Decoder
	nodes   client.Reader
	pools   Pools
}

func (h *handler) Handle(ctx context.Context, req admission.Request) admission.Response {
	pod := &corev1.Pod{}
	if err := h.decoder.Decode(req, pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	var lookup error
	someNode := func(fact string) bool {
		var list v1alpha1.RDMANodeList
		if lookup == nil {
			lookup = h.nodes.List(ctx, &list, client.MatchingFields{factIndex: fact}, client.Limit(1), client.UnsafeDisableDeepCopy)
		}
		return len(list.Items) > 0
	}
	largest := func() string {
		var list v1alpha1.RDMANodeList
		if lookup == nil {
			lookup = h.nodes.List(ctx, &list, client.UnsafeDisableDeepCopy)
		}
		return survey.Of(list.Items).DefaultPool()
	}
	mutated := pod.DeepCopy()
	warnings, err := mutate(mutated, clusterPools{h.pools, someNode, largest})
	if lookup != nil {
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("look for nodes with the pool (try again shortly): %w", lookup))
	}
	if err != nil {
		return admission.Denied(err.Error())
	}
	// Comparing with our own encoding, not the request's, keeps fields from a newer Kubernetes out of the patch.
	before, errBefore := json.Marshal(pod)
	after, errAfter := json.Marshal(mutated)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(before, after).WithWarnings(warnings...)
}
