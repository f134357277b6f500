package diagnose

import (
	"cmp"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/internal/cause"
	"github.com/kubedapl/kubedapl/internal/linkstate"
)

// A run is a result with its ports looked up.
type run struct {
	*v1alpha1.Result

	client, server *port
	traffic        v1alpha1.Traffic
	// failed is set if the run failed in a way that a port or a path can cause.
	failed bool
	// shared is set if a port carried a job.
	shared bool
	// timed is set if the run's speed is the fabric's own, with no job or throttling in the way.
	timed bool
	// againstHost is set if the run is from GPU memory, and usual from host memory.
	againstHost bool
	// usual is the rate of like runs, or zero if there is nothing to compare.
	usual float64
	// tolerance is the share of usual below which the run lags.
	tolerance float64
	// fault is the one finding under which the run is counted.
	fault *fault
}

// TrafficOf goes by the test's name in a result that does not say.
func TrafficOf(result *v1alpha1.Result) v1alpha1.Traffic {
	switch {
	case result.Traffic != "":
		return result.Traffic
	case result.Test == "bandwidth":
		return v1alpha1.TrafficLineRate
	case result.Test == "latency":
		return v1alpha1.TrafficSmall
	}
	return v1alpha1.TrafficLarge
}

// pair identifies the run's ports in either direction, the lower index in the upper half.
func (r *run) pair() int64 {
	return int64(min(r.client.index, r.server.index))<<32 | int64(max(r.client.index, r.server.index))
}

// runKey tells apart the runs of one trial.
type runKey struct {
	client *port
	test   string
}

func (r *run) key() runKey { return runKey{r.client, r.Test} }

// An end is one port's side of a run.
type end struct {
	*port

	role  v1alpha1.Role
	facts *v1alpha1.PortFacts
}

func (r *run) ends() [2]end {
	return [2]end{{r.client, v1alpha1.RoleClient, &r.ClientPort}, {r.server, v1alpha1.RoleServer, &r.ServerPort}}
}

// completed reports whether the run moved its data, however slowly.
func (r *run) completed() bool {
	return r.Outcome == v1alpha1.OutcomePassed || r.Outcome == v1alpha1.OutcomeSlow
}

// stopped reports whether something other than the fabric ended or prevented the run. A link that
// is down can look like a missing address, so the link's state overrules the cause.
func (r *run) stopped() bool {
	if r.Outcome != v1alpha1.OutcomeFailed {
		return r.Outcome == v1alpha1.OutcomeNotRun && r.Cause.Class() == cause.Setup
	}
	if ends := r.ends(); r.foundDown(ends[0]) || r.foundDown(ends[1]) {
		return false
	}
	why := r.stopCause()
	return r.Stage == cause.StageOpen && why != cause.LinkDown || why != "" && why.Class() != cause.Fabric
}

// stopCause is the run's cause, unless the facts of a port give a better one.
func (r *run) stopCause() cause.Cause {
	switch {
	case r.lacksAddress(&r.ClientPort) || r.lacksAddress(&r.ServerPort):
		return cause.NoAddress
	case r.Cause == cause.Timeout && r.throttled():
		return cause.Throttled
	}
	return r.Cause
}

// foundDown reports whether an end's own link was down during a run that failed.
func (r *run) foundDown(e end) bool {
	said := r.Cause == cause.LinkDown && r.RaisedBy == e.role && !r.lacksAddress(e.facts)
	return r.Outcome == v1alpha1.OutcomeFailed && (said || r.linkDown(e.facts))
}

func (r *run) linkDown(facts *v1alpha1.PortFacts) bool {
	return (facts.State == linkstate.Down || facts.State == linkstate.Init || facts.State == linkstate.Armed) && !r.lacksAddress(facts)
}

// lacksAddress recognises an iWARP port that has a link but no IP address.
func (r *run) lacksAddress(facts *v1alpha1.PortFacts) bool {
	return facts.State == linkstate.Init && r.Transport == v1alpha1.TransportIWARP
}

func (r *run) throttled() bool { return r.ClientPort.Throttled || r.ServerPort.Throttled }

// rate is the run's typical bandwidth or, if it measured only latency, its operations per second.
func (r *run) rate() float64 {
	if r.BitsPerSecond == 0 && r.LatencyNanoseconds.P50 > 0 {
		return 1e9 / float64(r.LatencyNanoseconds.P50)
	}
	return float64(cmp.Or(r.MedianBitsPerSecond, r.BitsPerSecond))
}

// capacity is the bandwidth that both ends allow, or zero if that is not known.
func (r *run) capacity() float64 { return min(r.client.capacity, r.server.capacity) }

// link is the nominal rate of the slower link.
func (r *run) link() int64 { return min(r.client.link, r.server.link) }
