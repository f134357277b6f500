package podrequest

import (
	"errors"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

// ClaimConfig is what a ResourceClaim can say in place of annotations.
type ClaimConfig struct {
	Provider string   `json:"provider"`
	Aliases  []string `json:"aliases"`
	Path     string   `json:"path"`
}

var claimFields = map[string]string{
	v1alpha1.AnnotationProvider: "provider", v1alpha1.AnnotationAliases: "aliases", v1alpha1.AnnotationDatConfPath: "path",
}

// Request checks the configuration as [Parse] checks annotations.
func (c ClaimConfig) Request() (Request, error) {
	p := &parser{request: Request{FromClaim: true}, annotations: map[string]string{
		v1alpha1.AnnotationProvider: c.Provider, v1alpha1.AnnotationAliases: strings.Join(c.Aliases, ","), v1alpha1.AnnotationDatConfPath: c.Path,
	}}
	p.parseFile()
	p.checkTogether(p.request)
	return p.request, errors.Join(p.faults...)
}

// source names the place where the user wrote the value of an annotation.
func (r Request) source(annotation string) string {
	if r.FromClaim {
		return "parameter " + claimFields[annotation]
	}
	return "annotation " + annotation
}
