// Package portrange hands out the ports on which stock programs listen, since they cannot pick free ones.
package portrange

import (
	"math/rand/v2"
	"sync"
)

// The range lies below node ports and ephemeral ports, even after scm has added 1000, and away from the
// ports of a user's own servers on the same host network.
const (
	First = 20000
	Count = 9000
)

// Tries is how many ports a server should try, as another program may hold one.
const Tries = 3

var (
	mu sync.Mutex
	// next starts anywhere, since the runners of two pools may share a host's network.
	next = rand.IntN(Count)
)

// Take returns the first of count ports in a row. They go in rotation.
func Take(count int) int {
	mu.Lock()
	defer mu.Unlock()
	if next+count > Count {
		next = 0
	}
	next += count
	return First + next - count
}
