// Package programs tests the C library under C programs. The tests cannot be package cabi's own:
// a binary that links it blocks signals on all its threads, and its children would inherit that.
package programs
