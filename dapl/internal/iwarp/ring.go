package iwarp

import "math/bits"

// A ring is a queue whose items keep their ever-growing index.
type ring[T any] struct {
	items      []T // a power of two
	head, tail uint64
}

func (r *ring[T]) len() int           { return int(r.tail - r.head) }
func (r *ring[T]) full() bool         { return r.len() == len(r.items) }
func (r *ring[T]) at(index uint64) *T { return &r.items[index&uint64(len(r.items)-1)] }

// push returns the new last item, as its previous user left it.
func (r *ring[T]) push() *T {
	r.tail++
	return r.at(r.tail - 1)
}

// pop returns the first item, which is valid until the next push.
func (r *ring[T]) pop() *T {
	r.head++
	return r.at(r.head - 1)
}

// reserve makes room for at least n items in all.
func (r *ring[T]) reserve(n int) {
	if n <= len(r.items) {
		return
	}
	old := *r
	r.items = make([]T, 1<<bits.Len(uint(n-1)))
	for i := r.head; i != r.tail; i++ {
		*r.at(i) = *old.at(i)
	}
}

// A freeList pools large scratch values, so that idle connections own none.
// Unlike a sync.Pool it keeps them across collections.
type freeList[T any] chan *T

func (f freeList[T]) get() *T {
	select {
	case v := <-f:
		return v
	default:
		return new(T)
	}
}

func (f freeList[T]) put(v *T) {
	select {
	case f <- v:
	default:
	}
}
