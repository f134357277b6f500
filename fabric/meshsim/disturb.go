package meshsim

import (
	"math"
	"time"

	"github.com/kubedapl/kubedapl/internal/monitorapi"
)

const day = 24 * time.Hour

// Disturbances counts what has happened to healthy hosts.
type Disturbances struct {
	Reboots, AgentRestarts, Stalls, FirmwareStalls, ManagementOutages, CongestionBursts, LeaderChanges int
}

// happens reports whether an event with this mean time between two falls in a round.
func (c *Cluster) happens(mean time.Duration) bool {
	return c.random.Float64() < float64(monitorapi.Round)/float64(mean)
}

// between returns a time that is as likely to be in one order of magnitude as in another.
func (c *Cluster) between(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), c.random.Float64()))
}

// disturb starts what befalls healthy hosts within the next round. All agents are rolled out once a day, a tenth at a time.
func (c *Cluster) disturb(counts *Disturbances) {
	for i, h := range c.Hosts {
		rolledOut := c.Now%day/monitorapi.Round == (time.Hour+time.Duration(i%10)*time.Minute)/monitorapi.Round
		if h.disturbed.to+time.Minute < c.Now {
			c.disturbHost(h, rolledOut, counts)
		}
		// Jobs keep two hosts of three busy.
		if p := h.Ports[c.random.IntN(len(h.Ports))]; i%3 > 0 && p.congested.to < c.Now && c.happens(10*time.Minute/time.Duration(len(h.Ports))) {
			counts.CongestionBursts++
			p.congested, p.congestion = c.soon(c.between(100*time.Millisecond, 30*time.Second)), 0.05*math.Pow(0.002, c.random.Float64())
		}
	}
}

func (c *Cluster) soon(length time.Duration) span {
	from := c.Now + time.Duration(c.random.Int64N(int64(monitorapi.Round)))
	return span{from, from + length}
}

func (c *Cluster) disturbHost(h *Host, rolledOut bool, counts *Disturbances) {
	switch {
	case rolledOut || c.happens(2*day):
		counts.AgentRestarts++
		h.stopped = c.soon(c.between(time.Second, 2*time.Minute))
		h.disturbed = h.stopped
	case c.happens(2 * day):
		counts.Reboots++
		// The adapters stop first, and the switch forwards only a while after the agent is back.
		h.dead = c.soon(c.between(2*time.Minute, 20*time.Minute))
		h.stopped = span{h.dead.from + c.between(100*time.Millisecond, 15*time.Second), h.dead.to - c.between(time.Second, 45*time.Second)}
		h.linksDown, h.disturbed = span{h.stopped.to - 20*time.Second, h.stopped.to - c.between(time.Second, 10*time.Second)}, h.dead
	case c.happens(30 * time.Minute):
		counts.Stalls++
		h.stalled = c.soon(c.between(100*time.Millisecond, 3*time.Minute))
		h.disturbed = h.stalled
	case c.happens(4 * time.Hour):
		counts.FirmwareStalls++
		h.slowFirmware = c.soon(c.between(2*time.Second, time.Minute))
		h.disturbed = h.slowFirmware
	case c.happens(day):
		counts.ManagementOutages++
		h.unreachable = c.soon(c.between(time.Second, 10*time.Minute))
	}
}
