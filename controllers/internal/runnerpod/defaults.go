package runnerpod

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// A runner's requests are a base and an amount for each port. It uses a processor for each port while it
// measures, but asks for far less, since it must fit beside the jobs on a full node.
const (
	baseMilliCPU, portMilliCPU = 50, 50
	baseMemory, portMemory     = 64 << 20, 32 << 20
)

// Defaults holds the chart's runner values.
type Defaults struct {
	Tolerations      []corev1.Toleration           `json:"tolerations"`
	Resources        corev1.ResourceRequirements   `json:"resources"`
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
}

// ParseDefaults reads them from JSON or YAML.
func ParseDefaults(text string) (Defaults, error) {
	var defaults Defaults
	if err := yaml.UnmarshalStrict([]byte(text), &defaults); err != nil {
		return Defaults{}, err
	}
	for _, list := range []corev1.ResourceList{defaults.Resources.Requests, defaults.Resources.Limits} {
		for name := range list {
			if strings.HasPrefix(string(name), v1alpha1.Group+"/") {
				return Defaults{}, fmt.Errorf("the operator gives runners their ports; remove %s", name)
			}
		}
	}
	return defaults, nil
}

// runnerResources takes each resource from the test if that names it, and else from the chart. It then adds
// the requests for CPU and memory that are missing, within their limits. Neither of its lists is nil.
func runnerResources(test, chart corev1.ResourceRequirements, ports int) corev1.ResourceRequirements {
	merge := func(own, defaults corev1.ResourceList) corev1.ResourceList {
		list := corev1.ResourceList{}
		for name, quantity := range defaults {
			_, requested := test.Requests[name]
			if _, limited := test.Limits[name]; !requested && !limited {
				list[name] = quantity
			}
		}
		maps.Copy(list, own)
		return list
	}
	merged := corev1.ResourceRequirements{
		Requests: merge(test.Requests, chart.Requests), Limits: merge(test.Limits, chart.Limits), Claims: test.Claims,
	}
	for name, request := range map[corev1.ResourceName]*resource.Quantity{
		corev1.ResourceCPU:    resource.NewMilliQuantity(baseMilliCPU+portMilliCPU*int64(ports), resource.DecimalSI),
		corev1.ResourceMemory: resource.NewQuantity(baseMemory+portMemory*int64(ports), resource.BinarySI),
	} {
		if limit, limited := merged.Limits[name]; limited && limit.Cmp(*request) < 0 {
			request = &limit
		}
		if _, requested := merged.Requests[name]; !requested {
			merged.Requests[name] = *request
		}
	}
	return merged
}

// union appends to list the elements of more that it lacks.
func union[T comparable](list, more []T) []T {
	for _, element := range more {
		if !slices.Contains(list, element) {
			list = append(list, element)
		}
	}
	return list
}
