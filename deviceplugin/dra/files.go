package dra

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	cdi "tags.cncf.io/container-device-interface/specs-go"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/deviceplugin"
)

const cdiKind = v1alpha1.Group + "/claim"

// A claim's only state is these two files, whose names follow from its UID.
func (s *service) filesOf(claim types.UID) (datConf, spec string) {
	return filepath.Join(s.dir, string(claim)+".conf"), filepath.Join(s.CDIDir, "kubedapl-claim-"+string(claim)+".json")
}

// writeFiles returns, for each of devices, a CDI device that gives a container the variables and the dat.conf at path.
// They differ only in name: the kubelet puts that in the pod's status, which must not list one twice.
func (s *service) writeFiles(claim types.UID, devices []string, path, datConf string, variables map[string]string) (ids []string, err error) {
	datConfFile, specFile := s.filesOf(claim)
	edits := cdi.ContainerEdits{
		Env:    []string{datconf.OverrideVariable + "=" + path},
		Mounts: []*cdi.Mount{deviceplugin.ReadOnlyMount(datConfFile, path)},
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		edits.Env = append(edits.Env, name+"="+variables[name])
	}
	file := cdi.Spec{Version: deviceplugin.CDIVersion, Kind: cdiKind}
	for i, device := range devices {
		name := fmt.Sprintf("%s-%d-%s", claim, i, device)
		file.Devices, ids = append(file.Devices, cdi.Device{Name: name, ContainerEdits: edits}), append(ids, cdiKind+"="+name)
	}
	spec, err := json.Marshal(file)
	if err == nil {
		err = errors.Join(deviceplugin.ReplaceFile(datConfFile, []byte(datConf)), deviceplugin.ReplaceFile(specFile, spec))
	}
	if err != nil {
		return nil, fmt.Errorf("write its dat.conf and CDI file (is the node's disk full?): %w", err)
	}
	return ids, nil
}

func (s *service) removeFiles(claim types.UID) error {
	datConfFile, specFile := s.filesOf(claim)
	return errors.Join(os.RemoveAll(specFile), os.RemoveAll(datConfFile))
}
