package dapl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kubedapl/kubedapl/dapl/internal/transport"
)

// asyncEVDLength is how many asynchronous events wait for a reader before
// further ones are dropped.
const asyncEVDLength = 1024

// An IA is one open port of an adapter.
type IA struct {
	device transport.Device
	attrs  Attributes
	label  string // names the IA in errors
	async  *EVD

	closeOnce sync.Once

	creating sync.RWMutex // read-held while an object is made
	closed   bool

	mu      sync.Mutex // never taken on the data path
	objects map[*handle]closer
}

// NewIA wraps a back end, which the IA then owns. Programs call
// [github.com/kubedapl/kubedapl/dapl/provider.Open] instead.
func NewIA(name string, device transport.Device) *IA {
	attrs := attributesOf(name, device.Info())
	ia := &IA{device: device, attrs: attrs, label: name, objects: map[*handle]closer{}}
	if attrs.Transport != "soft" {
		ia.label = fmt.Sprintf("%s (%s port %d)", name, attrs.Device, attrs.Port)
	}
	ia.async = newEVD(asyncEVDLength, AsyncEvents)
	ia.async.ia, ia.async.kind, ia.async.users = ia, kindEVD, 1
	device.Notify(ia.onAsyncEvent)
	return ia
}

// Attributes returns what the IA is and what it can do.
func (ia *IA) Attributes() Attributes { return ia.attrs }

// AsyncEVD returns the EVD that gets [AsyncEvents]. It closes with the IA.
func (ia *IA) AsyncEVD() *EVD { return ia.async }

// Close closes the IA and everything on it. Connections end at once, and
// waiters return [Aborted].
func (ia *IA) Close() error {
	ia.creating.Lock()
	ia.closed = true
	ia.creating.Unlock()

	var err error
	ia.closeOnce.Do(func() { err = ia.destroy() })
	return err
}

// CloseIfIdle is DAT's graceful close: it fails with [InvalidState] while
// anything that the program made on the IA is still open.
func (ia *IA) CloseIfIdle() error {
	handles, _ := ia.openObjects()
	handles = slices.DeleteFunc(handles, func(h *handle) bool { return h.kind == kindCR })
	if len(handles) > 0 {
		return operation{ia, StageDisconnect, "close IA"}.fail(InvalidState,
			fmt.Errorf("%d objects are open, starting with one %s; close them first", len(handles), handles[0].kind))
	}
	return ia.Close()
}

func (ia *IA) destroy() error {
	var errs []error
	handles, objects := ia.openObjects()
	for _, h := range handles {
		if h.kind == kindCNO {
			// The async EVD outlives every CNO that it may be attached to.
			errs = append(errs, ia.async.SetCNO(nil))
		}
		errs = append(errs, objects[h].Close())
	}
	ia.release([]*handle{&ia.async.handle})
	errs = append(errs, ia.async.Close(), ia.device.Close())
	return operation{ia, StageDisconnect, "close IA"}.wrap(errors.Join(errs...))
}

// openObjects lists the IA's objects in an order in which they can be closed.
func (ia *IA) openObjects() ([]*handle, map[*handle]closer) {
	ia.mu.Lock()
	objects := maps.Clone(ia.objects)
	ia.mu.Unlock()
	byKind := func(a, b *handle) int { return cmp.Compare(a.kind, b.kind) }
	return slices.SortedFunc(maps.Keys(objects), byKind), objects
}
