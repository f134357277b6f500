package dapltest

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/internal/cause"
)

const (
	// portSpan is how many ports after its own a server uses for tests.
	portSpan = 1500
	// sparePorts starts the range of a server that was given no port. The ports after its own
	// would be ephemeral ones, among which no long block stays free. These lie above them, and
	// above those of a stock server on its default port.
	sparePorts = 63001
)

// A portRange allocates blocks of ports in rotation, which gives the last test's connections time
// to close.
type portRange struct {
	first int

	mu   sync.Mutex
	next int // offset from first

	opening sync.Mutex   // so that two tests do not each get half of a block
	tests   atomic.Int32 // that have opened a block and not ended
}

// spareRange serves every server of this process that was given no port, so that servers on one
// address do not compete for the same block.
var spareRange = &portRange{first: sparePorts, next: rand.IntN(portSpan)}

func newPortRange(serverPort int) *portRange {
	if serverPort == 0 {
		return spareRange
	}
	return &portRange{first: serverPort + 1}
}

func (p *portRange) take(count int) dapl.Qualifier {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next+count > portSpan {
		p.next = 0
	}
	p.next += count
	return dapl.Qualifier(p.first + p.next - count)
}

// listenAt opens a server's own port. Without a number it takes one of the spare range, so that a firewall can allow it.
func listenAt(ia *dapl.IA, port int, requests *dapl.EVD) (psp *dapl.PSP, err error) {
	if port != 0 {
		return ia.Listen(dapl.Qualifier(port), requests)
	}
	for range portSpan {
		if psp, err = ia.Listen(spareRange.take(1), requests); !errors.Is(err, dapl.QualifierInUse) {
			break
		}
	}
	return psp, err
}

// listen opens a block of ports for t, after which release is due. While other tests may yet give
// theirs back, it waits for up to half of t's timeout.
func (p *portRange) listen(ctx context.Context, t *test) error {
	const interval = 100 * time.Millisecond
	for deadline := time.Now().Add(t.cmd.Timeout / 2); ; {
		othersRun, err := p.tests.Load() > 0, p.openBlock(ctx, t)
		if CauseOf(err) != cause.PortInUse || !othersRun && p.tests.Load() == 0 || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(interval):
		}
	}
}

func (p *portRange) release() { p.tests.Add(-1) }

// openBlock skips blocks of which another test or program holds a port.
func (p *portRange) openBlock(ctx context.Context, t *test) error {
	p.opening.Lock()
	defer p.opening.Unlock()
	count := t.cmd.Connections() / t.connsPerPort()
	for range portSpan / count {
		t.firstPort = p.take(count)
		err := t.onAllWorkers(ctx, cause.StageOpen, func(_ context.Context, _ int, w *worker) error { return w.listen() })
		if err == nil {
			p.tests.Add(1)
		}
		if !errors.Is(err, dapl.QualifierInUse) {
			return err
		}
		if err := t.onAllWorkers(ctx, cause.StageOpen, func(_ context.Context, _ int, w *worker) error { return w.stopListening() }); err != nil {
			return err
		}
	}
	return causeErrorf(cause.PortInUse, "no %d ports in a row are free from %d to %d; try again when other tests have ended, "+
		"or move the server with -n", count, p.first, p.first+portSpan-1)
}
