package cabi

// #include "cabi.h"
import "C"

import (
	"bytes"
	"math"
	"sync"
	"unsafe"
)

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// store copies value to C memory with no write barrier. It does nothing if the program passed NULL.
func store[T any](out *T, value T) {
	if out != nil {
		copy(bytesOf(out), bytesOf(&value))
	}
}

// storeRequired is like store, but NULL is an error of the argument at position in the call.
func storeRequired[T any](out *T, position status, value T) error {
	if out == nil {
		return badArgument(position)
	}
	store(out, value)
	return nil
}

// loadPointer reads a field that C declares as a pointer.
func loadPointer[P any](field *P) handle { return *(*handle)(unsafe.Pointer(field)) }

// storePointer writes a field that C declares as a pointer.
func storePointer[P any](field *P, value handle) { *(*handle)(unsafe.Pointer(field)) = value }

// member views a C union, which cgo gives as bytes, as one of its members.
func member[M, U any](union *U) *M { return (*M)(unsafe.Pointer(union)) }

func name(text string) (out [C.DAT_NAME_MAX_LENGTH]C.char) {
	copy(bytesOf(&out)[:len(out)-1], text)
	return out
}

func boolean(b bool) C.DAT_BOOLEAN {
	if b {
		return C.DAT_TRUE
	}
	return C.DAT_FALSE
}

func count(n int) C.DAT_COUNT { return C.DAT_COUNT(min(n, math.MaxInt32)) }

func length(n int64) C.DAT_SEG_LENGTH { return C.DAT_SEG_LENGTH(min(n, math.MaxUint32)) }

// privateData copies the bytes whose size is at position in the call.
func privateData(size C.DAT_COUNT, data unsafe.Pointer, position status) ([]byte, error) {
	const maxSize = math.MaxUint16 // beyond any transport's; package dapl applies the real limit
	switch {
	case size < 0 || size > maxSize:
		return nil, badArgument(position)
	case size > 0 && data == nil:
		return nil, badArgument(position + 1)
	}
	return bytes.Clone(unsafe.Slice((*byte)(data), size)), nil
}

// cAllocations is the C memory that an object has returned to the program, such as
// addresses and private data. It stays valid until the object is freed.
type cAllocations struct {
	mu     sync.Mutex
	blocks map[string]unsafe.Pointer // by content, so that repeated queries cost nothing
	closed bool
}

// cBytes returns the address of a copy of data in C memory, or NULL for none.
func (m *cAllocations) cBytes(data []byte) handle {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(data) == 0 || m.closed {
		return 0
	}
	block, ok := m.blocks[string(data)]
	if !ok {
		if m.blocks == nil {
			m.blocks = map[string]unsafe.Pointer{}
		}
		block = C.CBytes(data)
		m.blocks[string(data)] = block
	}
	return handle(uintptr(block))
}

func (m *cAllocations) cString(text string) handle { return m.cBytes(append([]byte(text), 0)) }

// freeAll frees every allocation made so far.
func (m *cAllocations) freeAll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, block := range m.blocks {
		C.free(block)
	}
	m.blocks = nil
}

func (m *cAllocations) close() {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	m.freeAll()
}
