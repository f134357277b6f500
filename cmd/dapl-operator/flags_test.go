package main

import (
	"io"
	"strings"
	"testing"
)

func TestFlags(t *testing.T) {
	for line, want := range map[string]string{
		"--namespace=a":                       "required",
		`--runner-defaults={"toleration":[]}`: "unknown field",
		`--runner-defaults={"resources":{"limits":{"kubedapl.io/probe":1}}}`: "remove kubedapl.io/probe",
		"--namespace=a --runner-image=b --runner-port=70000":                 "1024 to 65520",
		"--namespace=a --runner-image=b --runner-image-pull-policy=once":     "Always, IfNotPresent or Never",
		"--namespace=a --runner-image=b --leader-elect false":                "unexpected argument",
	} {
		if _, err := parseFlags(strings.Fields(line), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
