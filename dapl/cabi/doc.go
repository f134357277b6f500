// Package cabi is the DAT 2.0 provider table, through which C programs use
// package dapl. It has no Go API: linking it into a shared library defines
// dat_provider_init and dat_provider_fini, which the DAT registry calls.
//
// A slot of the table refuses calls in a forked child, where the Go runtime no longer runs, and
// hands the rest to the Go function of the same name with the prefix daplgo_. There [guard] turns
// errors and panics into DAT return values. Signals and cancellation are held off for that time
// (signals.c), so no call stays in Go for long: a wait sleeps in C (wait.c).
//
// On adapters, the usual posts and completions never enter Go; see package direct.
//
// C programs put small integers and uninitialised words where DAT declares
// pointers, and either is fatal to Go's stack scanner and write barrier. So
// handles cross as integers, and C memory is written only by [store] and [storePointer].
package cabi
