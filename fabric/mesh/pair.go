package mesh

import "slices"

// The two flows of a pair.
const (
	small = iota
	full
	sizes
)

// A pair is two flows from one port to another, and what became of their probes in each round of the window.
type pair struct {
	client, server *port
	// id is that of its small flow.
	id uint32
	// retestUntil is the last round of a pair that a diagnosis asked for. It is zero for one of the rings.
	retestUntil int
	running     bool
	samples     [window][sizes]sample
}

// A sample is one flow in one round. The zero value is no evidence.
type sample struct {
	answered, lost uint16
	// failing is set if the round ended with a loss, and stuck if a probe had no answer for seconds.
	failing, stuck bool
}

func (s sample) probes() int { return int(s.answered) + int(s.lost) }

func (s sample) silent() bool { return s.answered == 0 && s.lost > 0 }

// at returns the samples of a round in the window. Those before the first are empty.
func (p *pair) at(round int) *[sizes]sample { return &p.samples[(round+window)%window] }

func (p *pair) other(end *port) *port {
	if p.client == end {
		return p.server
	}
	return p.client
}

// open reports whether no fault of its ends explains what happens to the pair.
func (p *pair) open() bool { return !p.client.faulty() && !p.server.faulty() }

func (in *pool) addPair(client, server *port, retestUntil int) {
	in.mesh.lastFlowID += sizes
	added := &pair{client: client, server: server, id: in.mesh.lastFlowID, retestUntil: retestUntil, running: true}
	in.pairs, client.pairs, server.pairs = append(in.pairs, added), append(client.pairs, added), append(server.pairs, added)
	client.node.assignment++
}

func (in *pool) removePairs(unwanted func(*pair) bool) {
	in.pairs = slices.DeleteFunc(in.pairs, func(p *pair) bool {
		if !unwanted(p) {
			return false
		}
		p.stop()
		for _, end := range []*port{p.client, p.server} {
			end.pairs = slices.DeleteFunc(end.pairs, func(other *pair) bool { return other == p })
		}
		return true
	})
}

func (p *pair) stop() {
	if p.running {
		p.running = false
		p.client.node.assignment++
	}
}
