package inventory

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"

	"github.com/kubedapl/kubedapl/api/v1alpha1"
	"github.com/kubedapl/kubedapl/node/history"
)

// A kind is a node's like adapters of one transport, missing ones included.
type kind struct {
	transport v1alpha1.Transport
	name      string
	// cards is the set of its cards, and width the most ports of any transport that one of them has.
	cards map[string]bool
	width int
	// places describes each place on those cards, such as the second port.
	places map[string]place
	// portsUp counts the ports that have been up, and rate is the highest that one has had.
	portsUp      int64
	rate         int64
	defaultRoute bool
	// auxiliary says that the node's fabric is of another kind.
	auxiliary bool
}

type place struct {
	ports int
	// used says that the port in this place of some card has been up, or may have been.
	used bool
}

// kinds tells a node's fabric from its other ports. It goes by what ports have been at their best,
// so that no failure moves one to another pool.
type kinds struct {
	list []*kind
	past *history.Store
}

// newKinds takes all of the node's ports, and those that the configuration leaves to it.
func newKinds(all, unclaimed []*Port, past *history.Store) kinds {
	ks := kinds{past: past}
	widths := map[string]int{}
	missing := map[string]history.Port{} // a port of each card that has left the fabric
	for _, port := range all {
		card, _ := splitSlot(port.Key)
		if port.physical() {
			widths[card]++
		}
		if known := past.Ports[port.Status.Slot]; port.Missing() && known.Kind != "" && known.Pool == string(known.Transport) {
			ks.add(port.Key, known, true)
			missing[card] = known
		}
	}
	// Its empty cages still tell those of the other cards.
	for slot, cage := range past.Ports {
		card, _ := splitSlot(slot)
		rail, left := missing[card]
		if left && !cage.BeenUp && cage.Pool == "" && cage.Transport == rail.Transport &&
			!slices.ContainsFunc(all, func(port *Port) bool { return port.Key == slot }) {
			cage.Kind = rail.Kind
			ks.add(slot, cage, false)
		}
	}
	for _, port := range unclaimed {
		if known := past.Ports[port.Status.Slot]; port.physical() {
			known.Kind = cmp.Or(known.Kind, port.kind)
			ks.add(port.Key, known, !port.Status.NeverUp)
		}
	}
	for _, k := range ks.list {
		k.width = len(k.places)
		for card := range k.cards {
			k.width = max(k.width, widths[card])
		}
	}
	for _, k := range ks.list {
		// Only a kind that nothing outranks can be the fabric, so each transport keeps one.
		k.auxiliary = slices.ContainsFunc(ks.list, func(fabric *kind) bool {
			return fabric.outranks(k) && !slices.ContainsFunc(ks.list, func(other *kind) bool { return other.outranks(fabric) })
		})
	}
	return ks
}

func (ks *kinds) find(transport v1alpha1.Transport, name string) *kind {
	for _, k := range ks.list {
		if k.transport == transport && k.name == name {
			return k
		}
	}
	return nil
}

func (ks *kinds) add(slot string, port history.Port, used bool) {
	k := ks.find(port.Transport, port.Kind)
	if k == nil {
		k = &kind{transport: port.Transport, name: port.Kind, cards: map[string]bool{}, places: map[string]place{}}
		ks.list = append(ks.list, k)
	}
	card, at := splitSlot(slot)
	k.cards[card] = true
	k.places[at] = place{k.places[at].ports + 1, k.places[at].used || used}
	if port.BeenUp {
		k.portsUp++
	}
	k.rate, k.defaultRoute = max(k.rate, port.BitsPerSecond), k.defaultRoute || port.DefaultRoute
}

// of returns a port's kind, which for a subfunction is its adapter's. It is nil for a software device.
func (ks *kinds) of(port *Port) *kind {
	return ks.find(port.Status.Transport, cmp.Or(ks.past.Ports[port.Status.Slot].Kind, port.kind))
}

// pool names the pool of a port that the configuration leaves alone.
func (ks *kinds) pool(port *Port) string {
	if k := ks.of(port); k != nil && k.auxiliary {
		return v1alpha1.AuxPool(port.Status.Transport)
	}
	return string(port.Status.Transport)
}

// emptyCage says why a port is taken to have no cable on purpose. It is empty for any other.
func (ks *kinds) emptyCage(port *Port) string {
	if !port.Status.NeverUp {
		return ""
	}
	k := ks.of(port)
	at := port.Place()
	switch {
	case k.auxiliary:
		return "it has never been up, and its adapter is not of the fabric's kind"
	case k.portsUp > 0 && k.places[at].ports > 1 && !k.places[at].used:
		return "this port has never been up on any of the node's like adapters"
	}
	return ""
}

// outranks reports whether it is clear that other is not the fabric while k is there.
func (k *kind) outranks(other *kind) bool {
	if k == other || k.transport != other.transport || !k.differsFrom(other) {
		return false
	}
	cards, otherCards := len(k.cards), len(other.cards)
	frontEnd := other.defaultRoute && !k.defaultRoute
	switch {
	case other.portsUp == 0:
		return k.portsUp > 0 && cards >= 2*otherCards
	case k.portsUp == 0: // the fabric's switches may be off
		return cards >= 4*otherCards || frontEnd && cards > otherCards
	case k.rate == 0 || other.rate == 0: // one was last up before the history began
		return cards >= 4*otherCards
	case frontEnd:
		return k.bandwidth() >= other.bandwidth()
	}
	return k.bandwidth() >= 2*other.bandwidth()
}

// bandwidth counts dead ports too, but not empty cages.
func (k *kind) bandwidth() (sum int64) {
	for _, at := range k.places {
		if at.used {
			sum += int64(at.ports) * k.rate
		}
	}
	return sum
}

// differsFrom reports whether other is more than a spare part or another batch among k's adapters.
func (k *kind) differsFrom(other *kind) bool {
	cards, lone, slower := len(k.cards), len(other.cards) == 1, other.rate > 0 && other.rate < k.rate
	sameWidth := k.width == other.width
	switch {
	case other.defaultRoute && !k.defaultRoute:
		return true
	case lone && cards > 1 && cards%2 == 1 && (!slower || sameWidth): // it makes seven into eight
		return false
	case !slower && sameWidth && bits.OnesCount(uint(cards+len(other.cards))) == 1: // they make six into eight
		return false
	}
	return k.chip() != other.chip() || !sameWidth || slower && (!lone || cards >= 4)
}

func (k *kind) chip() string {
	chip, _, _ := strings.Cut(k.name, " ")
	return chip
}
