package dapl

// An eventRing is a queue that grows on demand and then reuses its storage.
type eventRing struct {
	events   []Event // a power of two of them
	first, n int
}

func (r *eventRing) len() int { return r.n }

// add appends a zero event for the caller to fill in.
func (r *eventRing) add() *Event {
	if r.n == len(r.events) {
		grown := make([]Event, max(2*r.n, reapBatch))
		r.first, r.n, r.events = 0, r.take(grown), grown
	}
	e := &r.events[(r.first+r.n)&(len(r.events)-1)]
	r.n++
	return e
}

// dropLast undoes an add whose event is still zero.
func (r *eventRing) dropLast() { r.n-- }

// take moves the oldest events to out.
func (r *eventRing) take(out []Event) int {
	n := min(len(out), r.n)
	for i := range n {
		out[i], r.events[r.first] = r.events[r.first], Event{}
		r.first = (r.first + 1) & (len(r.events) - 1)
	}
	r.n -= n
	return n
}
