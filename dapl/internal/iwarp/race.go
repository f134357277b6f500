//go:build race

package iwarp

import "sync/atomic"

var network atomic.Uint32

// syncForRaceDetector tells the race detector what it cannot see in a raw system call: bytes are
// sent before they are received.
func syncForRaceDetector() { network.Add(1) }
