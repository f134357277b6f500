package dra

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/deviceplugin"
)

// check refuses what the scheduler should not have allocated, or could not know to be wrong.
func check(claim *resourceapi.ResourceClaim, results []result, offers []deviceplugin.Offer, grants []v1alpha1.Grant) error {
	if len(results) == 0 {
		return errors.New("it has no device of driver " + v1alpha1.Driver)
	}
	var pool string
	for i, r := range results {
		found := slices.IndexFunc(offers, func(o deviceplugin.Offer) bool { return o.Has(r.Device) })
		if found < 0 {
			return fmt.Errorf("device %s is no longer offered to claims; see the node's RDMANode, and create the pod again", r.Device)
		}
		offer := offers[found]
		port := offer.Ports[0].Status
		repeated := slices.ContainsFunc(results[:i], func(other result) bool { return other.Request == r.Request && offer.Has(other.Device) })
		switch pool = cmp.Or(pool, port.Pool); {
		case offer.Trouble != "":
			return fmt.Errorf("%s; the pod waits for that to end, or delete it to get another port", offer.Trouble)
		case port.Pool != pool:
			return fmt.Errorf("it has ports of pools %s and %s, and a dat.conf is of one; use a claim and a container for each", pool, port.Pool)
		case repeated && !takesAll(claim, r.Request):
			return fmt.Errorf("request %s got port %s twice; add the constraint matchAttribute: %s/share, or ask for each rail", r.Request, port.Name(), v1alpha1.Driver)
		case port.Exclusive && ptr.Deref(r.AdminAccess, false):
			return fmt.Errorf("port %s is exclusive, also against adminAccess; remove that", port.Name())
		case port.Exclusive:
			if err := checkFree(claim, port, grants); err != nil {
				return err
			}
		}
	}
	return checkNotAnnotated(claim, grants)
}

// takesAll reports whether a request, which may be the subrequest of another, asks for every device that it matches.
func takesAll(claim *resourceapi.ResourceClaim, name string) bool {
	name, subName, _ := strings.Cut(name, "/")
	return slices.ContainsFunc(claim.Spec.Devices.Requests, func(request resourceapi.DeviceRequest) bool {
		return request.Name == name && (request.Exactly != nil && request.Exactly.AllocationMode == resourceapi.DeviceAllocationModeAll ||
			slices.ContainsFunc(request.FirstAvailable, func(sub resourceapi.DeviceSubRequest) bool {
				return sub.Name == subName && sub.AllocationMode == resourceapi.DeviceAllocationModeAll
			}))
	})
}

func checkFree(claim *resourceapi.ResourceClaim, port v1alpha1.Port, grants []v1alpha1.Grant) error {
	for _, grant := range grants {
		own := grant.Namespace == claim.Namespace && grant.Claim == claim.Name
		if !own && grant.WorkloadHolds(port) {
			return fmt.Errorf("port %s is exclusive, and another pod still holds it (see the grants in the RDMANode); this one waits for that to end", port.Name())
		}
	}
	return nil
}

// checkNotAnnotated keeps the claim's dat.conf from hiding that of an annotation.
func checkNotAnnotated(claim *resourceapi.ResourceClaim, grants []v1alpha1.Grant) error {
	for _, grant := range grants {
		uses := func(consumer resourceapi.ResourceClaimConsumerReference) bool { return consumer.Name == grant.Pod }
		if grant.Namespace == claim.Namespace && v1alpha1.ResourcePool(grant.Resource) != "" && slices.ContainsFunc(claim.Status.ReservedFor, uses) {
			return fmt.Errorf("pod %s also holds %s; remove either the claim or the annotation %s", grant.Pod, grant.Resource, v1alpha1.AnnotationRDMA)
		}
	}
	return nil
}
