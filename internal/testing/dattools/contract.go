package dattools

import (
	"strings"
	"testing"
)

// Contract runs every case of the program built from dapl/cabi/programs/testdata.
func Contract(t *testing.T, end End, program string) {
	t.Helper()
	cases := strings.Fields(end.run(t, program))
	if len(cases) == 0 {
		t.Fatal("the program lists no cases")
	}
	for _, name := range cases {
		t.Run(name, func(t *testing.T) { ContractCase(t, end, program, name) })
	}
}

// ContractCase runs one case, which need not be listed, and returns its output.
func ContractCase(t *testing.T, end End, program, name string) string {
	t.Helper()
	output := end.run(t, program, end.IA, name)
	if !strings.HasSuffix(output, name+" passed\n") {
		t.Error("the program ended early")
	}
	return output
}
