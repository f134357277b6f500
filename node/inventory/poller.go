package inventory

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/kubedapl/kubedapl/internal/linkstate"
)

const (
	// hungAfter is how long an adapter may take to answer before its ports are unhealthy.
	hungAfter = 10 * time.Second
	// virtualInterval is how often a virtual function is asked while nothing suggests a change.
	virtualInterval = 10 * time.Minute
)

// A poller asks one port's adapter in the background, since a read of sysfs cannot be given a deadline.
// It has one read under way at most, so a hung adapter holds one thread for each of its ports.
type poller struct {
	last reading
	// asked is when the latest read began. answer is nil unless that is under way.
	asked  time.Time
	answer chan reading
	// waited is how long the scan that began the read was to wait for it.
	waited time.Duration
	// hints is what was known, without asking the adapter, when it was last asked.
	hints string
}

func (p *poller) ask(now time.Time, port Port) {
	answer, last := make(chan reading, 1), p.last
	p.asked, p.answer = now, answer
	go func() { answer <- read(now, port, last) }()
}

// collect takes the answer if it has come, or comes before ctx ends.
func (p *poller) collect(ctx context.Context) {
	select {
	case <-ctx.Done():
		p.collectIfAnswered()
	case p.last = <-p.answer:
		p.answer = nil
	}
}

func (p *poller) collectIfAnswered() {
	select {
	case p.last = <-p.answer:
		p.answer = nil
	default:
	}
}

// hung reports whether the adapter has taken too long over the read that is under way.
func (p *poller) hung(now time.Time) bool {
	return p.answer != nil && max(p.waited, now.Sub(p.asked)) >= hungAfter
}

// poll renews the readings of ports. It waits only for reads that it has begun itself.
func (s *Scanner) poll(now time.Time, ports []*Port) {
	wait := cmp.Or(s.Wait, hungAfter)
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	pollers := make(map[string]*poller, len(ports))
	var asked []*poller
	var physicalStates strings.Builder
	for _, port := range ports {
		p := cmp.Or(s.pollers[port.Status.Slot], new(poller))
		pollers[port.Status.Slot] = p
		p.collectIfAnswered()
		if !port.Virtual() {
			physicalStates.WriteString(p.last.state)
		}
	}
	for _, port := range ports {
		p := pollers[port.Status.Slot]
		if p.answer != nil {
			continue
		}
		// A node may have a thousand virtual functions, whose links follow the physical ones.
		if port.Virtual() {
			hints := physicalStates.String() + port.Sysfs.NetdevState()
			if hints == p.hints && now.Sub(p.asked) < virtualInterval && (linkstate.IsActive(p.last.state) || now.Sub(p.asked) < slowInterval) {
				continue
			}
			p.hints = hints
		}
		p.ask(now, *port)
		asked = append(asked, p)
	}
	for _, p := range asked {
		p.collect(ctx)
		p.waited = wait
	}
	s.pollers = pollers
}

// Counters returns the latest that were read of the port in slot. It is the zero value if none were.
func (s *Scanner) Counters(slot string) Counters {
	if p := s.pollers[slot]; p != nil {
		return p.last.counters
	}
	return Counters{}
}
