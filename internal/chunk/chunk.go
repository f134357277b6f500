// Package chunk groups the neighbouring items of a slice.
package chunk

// By cuts items wherever their key changes. The parts share the memory of items.
func By[T any, K comparable](items []T, key func(T) K) [][]T {
	var parts [][]T
	for start, i := 0, 1; i <= len(items); i++ {
		if i == len(items) || key(items[i]) != key(items[start]) {
			parts, start = append(parts, items[start:i:i]), i
		}
	}
	return parts
}
