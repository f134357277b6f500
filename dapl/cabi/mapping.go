//go:build cgo

package cabi

import (
	"bytes"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// mapped asks the kernel about a range.
func mapped(address, size uintptr) bool {
	skew := address % uintptr(os.Getpagesize())
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, address-skew, size+skew, unix.MS_ASYNC)
	return address != 0 && !errors.Is(errno, unix.ENOMEM)
}

// protected reports whether part of a range may not be read or, with write, written. An adapter's
// driver finds that out as it pins the pages, which soft does not do.
func protected(address, size uint64, write bool) bool {
	maps, _ := os.ReadFile("/proc/thread-self/maps") // without it, the first access breaks the connection
	for line := range bytes.Lines(maps) {
		from, rest, _ := bytes.Cut(line, []byte("-"))
		to, rights, _ := bytes.Cut(rest, []byte(" "))
		start, _ := strconv.ParseUint(string(from), 16, 64)
		end, _ := strconv.ParseUint(string(to), 16, 64)
		if start < address+size && address < end && (rights[0] != 'r' || write && rights[1] != 'w') {
			return true
		}
	}
	return false
}
