package deviceplugin

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// checkpointFile is where the kubelet records each allocation, in the device-plugins folder.
//
// The PodResources API names a pod but gives no UID. Looking the name up in the API server could pair
// an old pod's ports with its successor's UID, and would need the right to read every pod. The
// checkpoint ties the UID to the device IDs themselves. It is private to the kubelet, so it only saves
// time: the operator accepts a grant without a UID once it is too late for it to be an old pod's.
const checkpointFile = "kubelet_internal_checkpoint"

// addPodUIDs gives a UID to each holder that the checkpoint at path has. It reports whether those are all
// of its pods with our resources: the kubelet records an allocation a moment before it lists the pod.
func addPodUIDs(list []holder, path string, settings Settings) (complete bool, err error) {
	if !slices.ContainsFunc(list, func(h holder) bool { return h.grant.Claim == "" }) {
		return false, nil
	}
	owners, err := readOwners(path)
	listed := map[types.UID]bool{}
	for i, h := range list {
		if h.grant.Claim == "" {
			list[i].grant.PodUID = owners.of(h)
			listed[list[i].grant.PodUID] = true
		}
	}
	for id, uid := range owners {
		if !listed[uid] && settings.serves(string(id.resource)) {
			return false, nil
		}
	}
	return !listed[""], err
}

type heldID struct {
	container string
	resource  corev1.ResourceName
	deviceID  string
}

// owners maps each allocated device to the UID of its pod.
type owners map[heldID]types.UID

func readOwners(path string) (owners, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the kubelet's checkpoint: %w", err)
	}
	var checkpoint struct {
		Data struct {
			PodDeviceEntries []struct {
				PodUID        types.UID
				ContainerName string
				ResourceName  corev1.ResourceName
				DeviceIDs     map[int64][]string // by NUMA node
			}
		}
	}
	if err := json.Unmarshal(data, &checkpoint); err != nil {
		return nil, fmt.Errorf("parse the kubelet's checkpoint %s: %w", path, err)
	}
	found := owners{}
	for _, entry := range checkpoint.Data.PodDeviceEntries {
		for _, ids := range entry.DeviceIDs {
			for _, id := range ids {
				found[heldID{entry.ContainerName, entry.ResourceName, id}] = entry.PodUID
			}
		}
	}
	return found, nil
}

// of returns the UID of the one pod that has all of h's devices, or "".
func (o owners) of(h holder) types.UID {
	var uid types.UID
	for i, id := range h.deviceIDs {
		owner := o[heldID{h.grant.Container, h.grant.Resource, id}]
		if i > 0 && owner != uid {
			return ""
		}
		uid = owner
	}
	return uid
}
