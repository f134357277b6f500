package deviceplugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// apiClient makes the plugin's few calls to the API server. A clientset or controller-runtime would
// link in every built-in kind, at a cost of some 15 MiB on each node.
type apiClient struct {
	scheme     *runtime.Scheme
	core, ours *rest.RESTClient
}

// newAPIClient makes no call, so the plugin starts and serves the kubelet while the API server is away.
func newAPIClient(config *rest.Config) (*apiClient, error) {
	c := &apiClient{scheme: runtime.NewScheme()}
	if err := errors.Join(corev1.AddToScheme(c.scheme), v1alpha1.AddToScheme(c.scheme)); err != nil {
		return nil, fmt.Errorf("build the scheme: %w", err)
	}
	clientFor := func(path string, version schema.GroupVersion) (*rest.RESTClient, error) {
		config := rest.CopyConfig(config)
		config.APIPath, config.GroupVersion = path, &version
		config.NegotiatedSerializer = serializer.NewCodecFactory(c.scheme).WithoutConversion()
		// The default of 5 calls a second would hold up the grants of pods that start together.
		config.QPS, config.UserAgent = -1, rest.DefaultKubernetesUserAgent()
		return rest.RESTClientFor(config)
	}
	var coreErr, oursErr error
	c.core, coreErr = clientFor("/api", corev1.SchemeGroupVersion)
	c.ours, oursErr = clientFor("/apis", v1alpha1.GroupVersion)
	if err := errors.Join(coreErr, oursErr); err != nil {
		return nil, fmt.Errorf("make an API client: %w", err)
	}
	return c, nil
}

const rdmaNodes = "rdmanodes"

func (c *apiClient) node(ctx context.Context, name string) (*corev1.Node, error) {
	node := &corev1.Node{}
	return node, c.core.Get().Resource("nodes").Name(name).Do(ctx).Into(node)
}

func (c *apiClient) watchRDMANode(name string) cache.ListerWatcher {
	return cache.NewListWatchFromClient(c.ours, rdmaNodes, "", fields.OneTermEqualSelector("metadata.name", name))
}

func (c *apiClient) createRDMANode(ctx context.Context, node *v1alpha1.RDMANode) (*v1alpha1.RDMANode, error) {
	created := &v1alpha1.RDMANode{}
	return created, c.ours.Post().Resource(rdmaNodes).Body(node).Do(ctx).Into(created)
}

func (c *apiClient) createRDMAGrant(ctx context.Context, grant *v1alpha1.RDMAGrant) error {
	return c.ours.Post().Namespace(grant.Namespace).Resource("rdmagrants").Body(grant).Do(ctx).Error()
}

// patchStatus fails with a conflict unless seen is current. The patch carries only the lists that
// changed, and spares fields that this version does not know.
func (c *apiClient) patchStatus(ctx context.Context, seen *v1alpha1.RDMANode, status v1alpha1.RDMANodeStatus) error {
	want := v1alpha1.RDMANode{Status: status}
	want.ResourceVersion = seen.ResourceVersion
	before, beforeErr := json.Marshal(v1alpha1.RDMANode{Status: seen.Status})
	after, afterErr := json.Marshal(want)
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err := errors.Join(beforeErr, afterErr, err); err != nil {
		return err
	}
	return c.ours.Patch(types.MergePatchType).Resource(rdmaNodes).Name(seen.Name).SubResource("status").Body(patch).Do(ctx).Error()
}

// eventSink is a record.EventSink that works until ctx ends.
type eventSink struct {
	ctx  context.Context
	core *rest.RESTClient
}

func (s eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	return s.send(s.core.Post().Body(event), event)
}

func (s eventSink) Update(event *corev1.Event) (*corev1.Event, error) {
	return s.send(s.core.Put().Name(event.Name).Body(event), event)
}

func (s eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	return s.send(s.core.Patch(types.StrategicMergePatchType).Name(event.Name).Body(patch), event)
}

func (s eventSink) send(request *rest.Request, event *corev1.Event) (*corev1.Event, error) {
	stored := &corev1.Event{}
	return stored, request.Namespace(event.Namespace).Resource("events").Timeout(apiTimeout).Do(s.ctx).Into(stored)
}
