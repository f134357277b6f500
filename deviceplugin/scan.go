package deviceplugin

import (
	"context"
	"time"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
)

const (
	// scanInterval is how often sysfs is read. It has to be polled: a link that goes down sends no uevent.
	scanInterval = time.Second
	// adapterWait is how long a scan waits for an adapter before it goes on with that one's last answer.
	adapterWait = 250 * time.Millisecond
)

// scan derives everything from each new snapshot, so that health recovers and late drivers are found.
func (p *Plugin) scan(ctx context.Context, published func() *v1alpha1.RDMANode) {
	failures, saveFailures := newFailureLog(ctx, "Scan sysfs"), newFailureLog(ctx, "Save the ports' history")
	ticker := time.NewTicker(scanInterval)
	defer ticker.Stop()
	for {
		saveFailures.note(p.observer.scanner.History.Save(p.config.Root))
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			failures.note(p.refresh(published()))
		}
	}
}

// refresh takes the node's RDMANode, or nil if that is unknown. Only a scan that works renews the heartbeat.
func (p *Plugin) refresh(published *v1alpha1.RDMANode) error {
	p.observer.follow(published)
	now := time.Now()
	inv, err := p.observer.observe(now)
	if err != nil {
		return err
	}
	resources := newResourceSet(inv, p.config.Settings)
	if held, _ := p.holders.get(); p.config.Settings.hasExclusivePool() {
		resources.avoidHeld(held)
	}
	p.resources.set(resources)
	if last, _ := p.heartbeat.get(); heartbeatDue(last, now) {
		p.heartbeat.set(now.Truncate(time.Second)) // as the API server stores it
	}
	return nil
}

// heartbeatDue also holds after the clock has been set back.
func heartbeatDue(last, now time.Time) bool { return now.Sub(last).Abs() >= v1alpha1.HeartbeatInterval }
