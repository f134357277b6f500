package report_test

import (
	"os"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/report"
)

// The README shows this file's verdict to those who have no cluster.
func TestTheExampleFileNamesOneFaultyPort(t *testing.T) {
	file, err := os.Open("../examples/results.json")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	r, err := report.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	r.Conclude()
	const want = "FAILED: Port gpu-c mlx5_0:1 fails with every partner: check its cable"
	if text := render(t, r.WriteText); !strings.HasPrefix(text, want) || len(r.Findings) != 1 {
		t.Errorf("want one finding, under %q; got:\n%s", want, text)
	}
}
