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

// writeFiles returns the CDI device that gives a container the dat.conf at path, and the variables.
func (s *service) writeFiles(claim types.UID, path, datConf string, variables map[string]string) (string, error) {
	datConfFile, specFile := s.filesOf(claim)
	edits := cdi.ContainerEdits{
		Env:    []string{datconf.OverrideVariable + "=" + path},
		Mounts: []*cdi.Mount{deviceplugin.ReadOnlyMount(datConfFile, path)},
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		edits.Env = append(edits.Env, name+"="+variables[name])
	}
	spec, err := json.Marshal(cdi.Spec{Version: deviceplugin.CDIVersion, Kind: cdiKind, Devices: []cdi.Device{{Name: string(claim), ContainerEdits: edits}}})
	if err == nil {
		err = errors.Join(deviceplugin.ReplaceFile(datConfFile, []byte(datConf)), deviceplugin.ReplaceFile(specFile, spec))
	}
	if err != nil {
		return "", fmt.Errorf("write its dat.conf and CDI file (is the node's disk full?): %w", err)
	}
	return cdiKind + "=" + string(claim), nil
}

func (s *service) removeFiles(claim types.UID) error {
	datConfFile, specFile := s.filesOf(claim)
	return errors.Join(os.RemoveAll(specFile), os.RemoveAll(datConfFile))
}
