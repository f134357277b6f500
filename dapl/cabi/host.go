package cabi

/*
#cgo LDFLAGS: -Wl,--wrap=pthread_create
#include "cabi.h"
*/
import "C"

import (
	"sync"

	"github.com/kubedapl/kubedapl/dapl"
	"github.com/kubedapl/kubedapl/dapl/internal/contain"
)

// openIAs holds each open *dapl.IA.
var openIAs sync.Map

func init() {
	C.daplgo_restore_process()
	contain.SetHandler(closeAfterPanic)
}

// closeAfterPanic closes every IA, since any may have depended on the goroutine that ended. The
// program's waits then return, and its calls fail.
func closeAfterPanic(cause error) {
	logf("closing every IA after an internal error; please report it: %v", cause)
	for ia := range openIAs.Range {
		go contain.Run(func() { _ = ia.(*dapl.IA).Close() }) // the cause has been printed
	}
}
