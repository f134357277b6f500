// Package contain keeps a panic on one of the provider's own goroutines from ending a C program.
// Every goroutine and timer of the provider runs its function through it.
package contain

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"
)

var handler atomic.Pointer[func(error)]

// SetHandler names the function that gets panics. Without one they end the process, as Go programs expect.
func SetHandler(handle func(error)) { handler.Store(&handle) }

// Run calls f.
func Run(f func()) {
	defer func() {
		if handle := handler.Load(); handle != nil {
			if cause := recover(); cause != nil {
				(*handle)(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}
	}()
	f()
}

// Func returns a function that passes f to [Run].
func Func(f func()) func() { return func() { Run(f) } }
