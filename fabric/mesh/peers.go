package mesh

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	// peers is how many ports each one probes, and is probed by.
	peers = 3
	// fewPorts is the most that a rail can have for its rings to often give a port the same peer twice.
	fewPorts = 16
)

// A link is a pair that the rings call for.
type link struct{ client, server *port }

// ringLinks puts a rail's ports in several rings, each in the order of another hash, and has each port probe
// the next in each. A port that joins or leaves thus changes one peer of three others.
func ringLinks(ports []*port) []link {
	type place struct {
		port   *port
		hashes [peers]uint64
	}
	ring := make([]place, len(ports))
	for i, p := range ports {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%d", p.ref.Node, p.pool.name, p.rail))
		ring[i].port = p
		for j := range peers {
			ring[i].hashes[j] = binary.BigEndian.Uint64(sum[8*j:])
		}
	}
	var links []link
	for j := range peers {
		hash, step := j, 1
		if len(ring) <= fewPorts {
			hash, step = 0, j+1
		}
		slices.SortFunc(ring, func(a, b place) int { return cmp.Compare(a.hashes[hash], b.hashes[hash]) })
		for i := range ring {
			if client, server := ring[i].port, ring[(i+step)%len(ring)].port; client.node != server.node {
				links = append(links, link{client, server})
			}
		}
	}
	return links
}

// pairRails makes the pairs of each rail whose ports have changed, and leaves alone those that it had.
func (in *pool) pairRails() {
	if len(in.stale) == 0 {
		return
	}
	var links []link
	for _, rail := range in.rails() {
		if in.stale[rail] {
			links = append(links, ringLinks(slices.DeleteFunc(slices.Clone(in.ports), func(p *port) bool { return p.rail != rail || !p.member() }))...)
		}
	}
	missing := make(map[link]bool, len(links))
	for _, l := range links {
		missing[l] = true
	}
	in.removePairs(func(p *pair) bool {
		if !p.client.member() || !p.server.member() || p.client.rail != p.server.rail {
			return true
		}
		if p.retestUntil > 0 || !in.stale[p.client.rail] {
			return false
		}
		l := link{p.client, p.server}
		defer delete(missing, l)
		return !missing[l]
	})
	for _, l := range links {
		if missing[l] {
			delete(missing, l)
			in.addPair(l.client, l.server, 0)
		}
	}
	clear(in.stale)
}
