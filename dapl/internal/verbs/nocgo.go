//go:build !cgo

package verbs

import (
	"os"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// Open fails, since adapters are reached through C libraries.
func Open(Config) (transport.Device, error) {
	return nil, problem(topicDriver, transport.ErrNoDriver, "this program was built without cgo, so it cannot load libibverbs").
		remedy("build it with CGO_ENABLED=1, or use the name soft")
}

// Describe returns nothing, since nothing opens.
func Describe(transport.Device) []Finding { return nil }

// Getenv reads the environment.
func Getenv(name string) string { return os.Getenv(name) }
