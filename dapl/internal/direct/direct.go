// Package direct is the state that package dapl shares with the C library's data path, so that a
// C program's usual posts and completions never enter Go.
//
// Go owns every queue, and lends it to C while nothing unusual is under way. C does what is
// simple and succeeds, and calls Go for all else. dapl/cabi/direct.h mirrors these types.
package direct

import (
	"sync/atomic"
	"time"
	"unsafe"
)

// A Slot remembers one outstanding request or receive. With no more than four fields, the compiler
// keeps it in registers.
type Slot struct {
	Cookie      uint64
	Length      uint32
	Op          uint8 // a transport.Op
	Suppression Suppression
}

// A Suppression says which completions of a request the program does not see.
type Suppression uint8

// Suppressions.
const (
	SuppressNever Suppression = iota
	SuppressOnSuccess
	SuppressAlways // posted by a graceful disconnect
)

// A Queue is one direction of a connection. Work completes in order, so a ring of slots indexed by
// sequence number finds it again.
type Queue struct {
	Head  atomic.Uint32 // next to post; written by whoever has the queue
	Tail  atomic.Uint32 // oldest outstanding; written by whoever has its EVD
	Depth uint32
	Index uint32 // in its EVD's table

	// The rest is set only for C.
	Slots                  *Slot
	Mask                   uint32
	Segments, ReadSegments uint32 // the most in one request, and in one read of the device
	MaxMessage             int64
	QP                     unsafe.Pointer // see transport.Native
	Zone                   uintptr        // see Region
	Tag                    uint64         // of the EP
}

// Events is an EVD that has no event queued in Go.
type Events struct {
	CQ      unsafe.Pointer // see transport.Native; nil if the EVD takes no completions
	Queues  **Queue        // by index; nil where unused
	Count   uint32         // of Queues
	MayWait bool           // whether C may sleep on the CQ
	Spin    time.Duration  // how long to poll before that
}

// A Region is registered memory.
type Region struct {
	Addr, Length uint64
	Zone         uintptr // tells its PZ from the others, and is never zero
	Key          uint32
	Writable     bool
}
