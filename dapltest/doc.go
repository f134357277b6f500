// Package dapltest is the engine of the dapltest program: a client and a server that move data
// through a [dapl.IA] and measure it. Either can have stock dapltest as its peer.
//
// A client asks for a test on a control connection, and the server answers with the ports of the
// test's own connections. When both ends are this package's, the control connection stays open, so
// that each end learns why the other failed, and data carries patterns that depend on position.
//
// The package measures; whether a figure is good enough is for its caller to say. Every error is a
// [*Failure], and every wait ends when nothing has moved for the timeout.
//
// # The extension of stock's protocol
//
// Our client puts a magic value in the private data of its control connection. Stock ignores it, and
// our server answers with the same value. The value holds a revision, and ends whose revisions differ
// treat each other as stock. Between two of our ends:
//
//   - The command travels as text, with a random seed for the data patterns, in place of stock's two
//     messages of 8192 bytes.
//   - The control connection carries the client's heartbeats, and one verdict each way.
//   - A thread's connections share one port, unless -r is given. Otherwise each needs its own.
//
// # Differences from stock dapltest 2.1.10
//
// docs/dapltest.md lists those that users meet most. The others are:
//
//   - A failed control connection ends stock's server. Ours goes on.
//   - Stock hangs in a read of several segments on some iWARP adapters. We split the read.
//   - Stock's -V fails on RDMA of several segments whose size is not a multiple of 256, because its
//     target expects padding that is not sent. We send the padding to a stock target.
//   - On siw, stock fails at about 35 endpoints, because rdma-core's siw library mistakes one valid
//     queue address for an error. Our provider avoids that address.
//   - On siw, stock blocks for two minutes on a connection whose packets are dropped. We time out.
//   - Stock disconnects as soon as it has the last message, which can flush the send of that message.
//     We do not count that as a failure.
//   - Stock's mode P prints 1.05 as 1.5, and always polls in its latency pass. Here -m governs both passes.
//   - Stock reads the size 64k as 64, and an unknown -R as best effort. We refuse both.
//   - Stock's mode S has no default adapter and refuses -R BE. Both work here.
package dapltest
