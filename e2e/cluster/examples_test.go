//go:build lab

package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var slowExamples = []string{"dapltest-perftest.yaml", "dapltestschedule.yaml"}

// Every example is applied as it is, and what it creates must work.
func TestExamples(t *testing.T) {
	files, err := os.ReadDir(filepath.Join(cluster.Checkout, "examples"))
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d examples: %v", len(files), err)
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".yaml" { // TestClaims applies dra/, and results.json is not a manifest
			continue
		}
		if !soak && slices.Contains(slowExamples, file.Name()) {
			continue
		}
		t.Run(file.Name(), func(t *testing.T) {
			level := privileged
			if strings.Contains(file.Name(), "soft") {
				level = restricted
			}
			ns := newNamespace(t, level)
			for created := range strings.FieldsSeq(ns.kubectl(t, "apply", "--output=name", "--filename=examples/"+file.Name())) {
				switch kind, name, _ := strings.Cut(created, "/"); kind {
				case "pod":
					ns.awaitPods(t)
					wantText(t, pod{ns: ns, name: name}.exec(t, "dapltest check"), "dapl0")
				case "dapltest.kubedapl.io":
					r := ns.awaitDaplTest(t, name)
					r.wantPassed(t)
					if r.Status.Latency == "" && !r.Spec.OnlyPerftest() {
						t.Error("the status has no latency")
					}
				case "dapltestschedule.kubedapl.io":
					ns.runScheduleOnce(t, name)
				default:
					t.Errorf("nothing here checks a %s; add a case", kind)
				}
			}
		})
	}
}
