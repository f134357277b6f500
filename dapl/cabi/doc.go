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
//
// # In the host process
//
// docs/c-library.md covers the common cases. The others are:
//
//   - A freed handle is not reused until 4,096 more have been freed. libdat2 itself reads the first
//     word of a handle, so one that points to unmapped memory crashes there.
//   - A wait is a cancellation point. Other calls finish before a cancellation takes effect.
//   - After pthread_exit in main, the process ends within half a second of the program's last thread.
//   - A limit on descriptors stays as the program set it.
//   - Registering read-only memory for writing fails.
//   - A panic within a call prints a stack trace and returns DAT_INTERNAL_ERROR. A panic on one of the
//     library's own threads closes every IA: waits return DAT_ABORT, and an IA can be opened again.
//   - A handler for SIGSEGV, SIGBUS or SIGFPE that is installed after the library gets every fault,
//     including those that the library would have turned into errors.
//   - Timeouts, empty and full queues, a qualifier in use and invalid handles are returned without a
//     line on standard error.
package cabi
