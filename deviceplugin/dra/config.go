package dra

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/podrequest"
)

// parseConfig merges the parameters that apply to results. Those of the classes come first, so the claim's win.
func parseConfig(configs []resourceapi.DeviceAllocationConfiguration, results []result) (podrequest.Request, error) {
	var merged struct {
		metav1.TypeMeta
		podrequest.ClaimConfig
	}
	for _, config := range configs {
		applies := len(config.Requests) == 0 || slices.ContainsFunc(results, func(r result) bool {
			return slices.Contains(config.Requests, r.Request) || slices.Contains(config.Requests, resourceclaim.BaseRequestRef(r.Request))
		})
		if !applies || config.Opaque == nil || config.Opaque.Driver != v1alpha1.Driver {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(config.Opaque.Parameters.Raw))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&merged); err != nil {
			return podrequest.Request{}, fmt.Errorf("the parameters are provider, aliases (a list) and path: %w", err)
		}
		if version, kind := v1alpha1.GroupVersion.String(), v1alpha1.ClaimConfigKind; cmp.Or(merged.APIVersion, version) != version || cmp.Or(merged.Kind, kind) != kind {
			return podrequest.Request{}, fmt.Errorf("the parameters' apiVersion and kind, if given, are %s and %s", version, kind)
		}
	}
	return merged.Request()
}
