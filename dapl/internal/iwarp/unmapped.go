package iwarp

import (
	"errors"
	"runtime/debug"
)

// An adapter pins registered pages. Soft cannot, so a program may take them away at any time.
var errUnmapped = errors.New("its memory was unmapped or protected while it was registered")

// touch runs access, which uses registered memory, and turns a fault into errUnmapped.
func touch(access func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover(); cause.(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errUnmapped
		default:
			panic(cause)
		}
	}()
	access()
	return nil
}
