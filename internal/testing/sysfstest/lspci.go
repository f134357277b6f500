package sysfstest

import (
	"compress/gzip"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/kubedapl/kubedapl/internal/testing/testenv"
)

// A Function is one entry of `lspci -vvv`.
type Function struct {
	// Path leads from its root complex, through the bridges, to its address.
	Path         string
	Title, Entry string
}

var secondaryBus = regexp.MustCompile(`secondary=(\w+)`)

// GPUServer lists a server with eight GPUs. The listing is a third party's and stays out of the
// project, so the test is skipped without it.
func GPUServer(t testing.TB) (functions []Function) {
	t.Helper()
	file, err := os.Open(testenv.Path("..", "shared", "sysfs", "gpud-lspci-vvv.txt.gz"))
	if err != nil {
		t.Skip(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	bridges := map[string]string{} // by the bus below each
	for entry := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		title, _, _ := strings.Cut(entry, "\n")
		address, _, _ := strings.Cut(title, " ")
		function := Function{path.Join(bridges[address[:2]], "0000:"+address), title, entry}
		if bus := secondaryBus.FindStringSubmatch(entry); bus != nil {
			bridges[bus[1]] = function.Path
		}
		functions = append(functions, function)
	}
	return functions
}
