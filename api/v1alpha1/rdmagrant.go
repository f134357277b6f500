package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func init() { register(&RDMAGrant{}, &RDMAGrantList{}) }

// RDMAGrant carries one grant ahead of its RDMANode. Writing that costs more with each grant that it lists, so
// on a node with many it is written seldom, and the device plugin creates one of these meanwhile. The pod owns it.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.grant.pod`
// +kubebuilder:printcolumn:name="Resource",type=string,JSONPath=`.grant.resource`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.node`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RDMAGrant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Node is the node that made the grant.
	Node string `json:"node"`
	// Grant is the entry that the node's status.grants will have.
	Grant Grant `json:"grant"`
}

// RDMAGrantName names the RDMAGrant of a container, in its pod's namespace.
func RDMAGrantName(pod types.UID, container string) string { return string(pod) + "." + container }

// NewRDMAGrant returns the object that carries one of node's grants, which must have a PodUID.
func NewRDMAGrant(node string, grant Grant) *RDMAGrant {
	return &RDMAGrant{Node: node, Grant: grant, ObjectMeta: metav1.ObjectMeta{
		Namespace: grant.Namespace, Name: RDMAGrantName(grant.PodUID, grant.Container),
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: grant.Pod, UID: grant.PodUID, Controller: new(true)}},
	}}
}

// RDMAGrantList is a list of RDMAGrants.
//
// +kubebuilder:object:root=true
type RDMAGrantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RDMAGrant `json:"items"`
}
