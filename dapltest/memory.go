package dapltest

import (
	"golang.org/x/sys/unix"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/internal/cause"
)

// A mapping is memory from the kernel. Unlike the heap's, its pages are new, so they come from the
// NUMA node of the thread that registers them.
type mapping []byte

func (m mapping) Close() error { return unix.Munmap(m) }

// register gives the worker size zeroed bytes of registered memory.
func (w *worker) register(size int, access dapl.Access) (*dapl.LMR, error) {
	pages, err := unix.Mmap(-1, 0, max(size, 1), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err = w.track(mapping(pages), err); err != nil {
		return nil, causeErrorf(cause.Resources, "map %d bytes for buffers: %v; use smaller sizes or fewer endpoints", size, err)
	}
	memory, err := w.test.pz.Register(pages, access)
	return memory, w.track(memory, err)
}
