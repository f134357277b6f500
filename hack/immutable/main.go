// Command immutable edits a generated CRD so that only one field of its spec can be changed.
// CEL cannot say "every field but one", so this writes a rule for each, a new field included.
//
//	immutable CRD.yaml FIELD
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"sigs.k8s.io/yaml"
)

type object = map[string]any

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: immutable CRD.yaml FIELD")
	}
	if err := edit(os.Args[1], os.Args[2]); err != nil {
		log.Fatalf("make the spec in %s immutable: %v", os.Args[1], err)
	}
}

func edit(path, mutable string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd object
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	for _, version := range at(crd, "spec")["versions"].([]any) {
		spec := at(version.(object), "schema", "openAPIV3Schema", "properties", "spec")
		rules, _ := spec["x-kubernetes-validations"].([]any)
		for _, field := range slices.Sorted(maps.Keys(at(spec, "properties"))) {
			if field != mutable {
				rules = append(rules, object{
					"rule":      fmt.Sprintf("has(self.%[1]s) ? has(oldSelf.%[1]s) && self.%[1]s == oldSelf.%[1]s : !has(oldSelf.%[1]s)", field),
					"fieldPath": "." + field,
					"message":   "only " + mutable + " can be changed; delete the test and create it again",
				})
			}
		}
		spec["x-kubernetes-validations"] = rules
	}
	if text, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), text...), 0o600)
}

func at(o object, path ...string) object {
	for _, name := range path {
		o = o[name].(object)
	}
	return o
}
