package podrequest

import (
	"fmt"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/dapl/datconf"
	"github.com/kubedapl/kubedapl/internal/portconfig"
)

// A target is one thing that a program can open, under one or more names.
type target struct {
	names        []string
	port         v1alpha1.Port
	ownInterface string
}

// Render writes one container's file. An external device has no ports.
func Render(request Request, ports []v1alpha1.Port) (string, error) {
	var entries []datconf.Entry
	for i, t := range targets(request, ports) {
		if i == 0 {
			t.names = append(t.names, request.Aliases...)
		}
		libraries, err := t.libraries(request)
		if err != nil {
			return "", err
		}
		for _, name := range t.names {
			for _, entry := range libraries {
				entry.Name = name
				entries = append(entries, entry)
			}
		}
	}
	file, err := datconf.Render("Written by kubedapl. Of two lines with one name, the first whose library is in the image is used.", entries)
	return string(file), err
}

// targets are the pod's own interfaces if it has any. Those get no rail names, since nothing
// outside the pod says which port an interface is on.
func targets(request Request, ports []v1alpha1.Port) []target {
	var list []target
	if len(request.Interfaces) == 0 {
		for i, port := range ports {
			list = append(list, target{names: []string{fmt.Sprint("dapl", i), fmt.Sprint("rail", port.Rail)}, port: port})
		}
		return list
	}
	var ofPool v1alpha1.Port
	if len(ports) > 0 {
		ofPool = ports[0]
	}
	for i, netdev := range request.Interfaces {
		list = append(list, target{names: []string{fmt.Sprint("dapl", i)}, port: ofPool, ownInterface: netdev})
	}
	return list
}

// libraries returns the lines, still nameless, that each of the target's names gets.
func (t target) libraries(request Request) ([]datconf.Entry, error) {
	config, err := portconfig.Resolve(t.port, t.ownInterface)
	if err != nil {
		return nil, err
	}
	providers := []datconf.Provider{datconf.Provider(request.Provider)}
	if request.Provider == Auto {
		providers = []datconf.Provider{datconf.Go}
		if stock := config.Stock(); stock != "" {
			providers = append(providers, stock)
		}
	}
	var entries []datconf.Entry
	for _, provider := range providers {
		params, err := config.IAParams(provider)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", request.source(v1alpha1.AnnotationProvider), err)
		}
		entries = append(entries, datconf.NewEntry("", provider, params))
	}
	return entries, nil
}
