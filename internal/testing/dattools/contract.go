package dattools

import (
	"strings"
	"testing"
)

// Contract runs every case of the program built from dapl/cabi/testdata.
func Contract(t *testing.T, end End, program string) {
	t.Helper()
	cases := strings.Fields(end.run(t, program))
	if len(cases) == 0 {
		t.Fatal("the program lists no cases")
	}
	for _, name := range cases {
		t.Run(name, func(t *testing.T) {
			if output := end.run(t, program, end.IA, name); !strings.HasSuffix(output, name+" passed\n") {
				t.Error("the program ended early")
			}
		})
	}
}
