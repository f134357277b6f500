package verbs

// #include <stdlib.h>
import "C"

import "unsafe"

// Getenv reads C's environment. Go's copy of that lacks what a C program has added with setenv.
func Getenv(name string) string {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.GoString(C.getenv(text))
}
