package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// These hold the parts of a CRD that the page shows. Kubernetes' own types would take minutes to compile.
type (
	definition struct {
		Spec struct {
			Names    struct{ Kind string }
			Scope    string
			Versions []struct {
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	schema struct {
		Type, Format, Description   string
		Default                     json.RawMessage
		Enum, Required              []string
		Properties                  map[string]schema
		Items, AdditionalProperties *schema
		IntOrString                 bool `json:"x-kubernetes-int-or-string"`
	}
)

// builtIn names Kubernetes' own types by a field that only they have. The page does not repeat their documentation.
var builtIn = map[string]string{
	"matchExpressions": "LabelSelector", "tolerationSeconds": "Toleration", "requests": "ResourceRequirements", "lastTransitionTime": "Condition",
}

// expanded holds the objects in a spec whose fields get a row each. Of any other object, the page only names the fields.
var expanded = []string{"pairs[]", "runner", "tests[]", "tests[].expect", "jobTemplate"}

const resourcesIntro = `# Resource reference

This page summarizes ~kubedapl.io/v1alpha1~. Your cluster has the full description of every field:

~~~sh
kubectl explain dapltest.spec.onFault
kubectl explain rdmanode.status.ports
~~~

A star marks a required field.
`

func resourcesPage(root fs.FS) (string, error) {
	files, err := fs.Glob(root, "config/crd/*.yaml")
	if err != nil {
		return "", err
	}
	definitions := make([]definition, len(files))
	for i, file := range files {
		data, err := fs.ReadFile(root, file)
		if err == nil {
			err = yaml.Unmarshal(data, &definitions[i])
		}
		if err != nil {
			return "", fmt.Errorf("read %s: %w", file, err)
		}
	}
	slices.SortFunc(definitions, func(a, b definition) int { return cmp.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind) })

	p := newPage("api/v1alpha1", resourcesIntro)
	for _, d := range definitions {
		top := d.Spec.Versions[0].Schema.OpenAPIV3Schema
		p.printf("\n## %s\n\n%s Scope: %s.\n", d.Spec.Names.Kind, sentences(top.Description)[0], d.Spec.Scope)
		if spec, ok := top.Properties["spec"]; ok {
			p.table("Field of `spec`", "Type", "Meaning")
			p.fields("", spec)
		}
		if status, ok := top.Properties["status"]; ok {
			p.printf("\nStatus: %s.\n", status.fieldNames())
		}
	}
	return p.String(), nil
}

func (p *page) fields(prefix string, parent schema) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field, path := parent.Properties[name], prefix+name
		object := field
		if field.Items != nil {
			object, path = *field.Items, path+"[]"
		}
		label, typeName, meaning := code(path)+parent.star(name), object.typeName(), field.meaning(name)
		expand := slices.Contains(expanded, path)
		// A nested spec is a DaplTest's, which has its own table.
		if typeName == "object" && !expand && name != "spec" {
			meaning += " Fields: " + object.fieldNames() + "."
		}
		p.row(label, typeName, meaning)
		if expand {
			p.fields(path+".", object)
		}
	}
}

func (s schema) fieldNames() string {
	names := slices.Sorted(maps.Keys(s.Properties))
	for i, name := range names {
		names[i] = code(name)
	}
	return strings.Join(names, ", ")
}

func (s schema) star(field string) string {
	if slices.Contains(s.Required, field) {
		return `\*`
	}
	return ""
}

func (s schema) typeName() string {
	for field, name := range builtIn {
		if _, has := s.Properties[field]; has {
			return name
		}
	}
	switch {
	case strings.HasPrefix(s.Properties["name"].Description, "Name of the referent"):
		return "LocalObjectReference"
	case len(s.Enum) > 0:
		return code(strings.Join(s.Enum, "`, `"))
	case s.IntOrString:
		return "integer or string"
	case s.AdditionalProperties != nil:
		return "map of " + s.AdditionalProperties.typeName()
	case s.Type == "string" && s.Format != "":
		return s.Format
	}
	return s.Type
}

// meaning returns the first sentence of a field's comment, without the Go name that opens it, and the default.
func (s schema) meaning(name string) string {
	comment := sentences(s.Description)
	text := comment[0]
	if first, rest, ok := strings.Cut(text, " "); ok && strings.EqualFold(first, name) {
		text = strings.TrimPrefix(strings.TrimPrefix(rest, "is "), "are ")
		// What users type keeps its case.
		if word, _, _ := strings.Cut(text, " "); !slices.Contains(s.Enum, word) && !strings.HasPrefix(word, "dapl") {
			text = strings.ToUpper(text[:1]) + text[1:]
		}
	}
	for _, sentence := range comment[1:] {
		if strings.HasPrefix(sentence, "The default is") {
			text += " " + sentence
		}
	}
	if s.Default != nil && s.Type != "object" && string(s.Default) != `""` {
		text += " Default: " + code(strings.Trim(string(s.Default), `"`)) + "."
	}
	return text
}

// sentences splits a comment after each full stop. It returns at least one.
func sentences(comment string) []string {
	list := strings.SplitAfter(oneLine(comment), ". ")
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list
}
