// Command panicking is the C library with one more function, which makes one of its goroutines panic.
package main

import "C"

import (
	_ "github.com/kubedapl/kubedapl/dapl/cabi"
	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

//export start_panic
func start_panic() { go contain.Run(func() { panic("on purpose") }) }

func main() {}
