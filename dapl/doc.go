// Package dapl is the DAT 2.0 API (uDAPL) for Go: reliable connections, messages
// and remote memory access over InfiniBand, RoCE, iWARP or plain TCP.
//
// Open an [IA] with [github.com/kubedapl/kubedapl/dapl/provider.Open]. The names
// are those of the DAT specification:
//
//	IA   interface adapter: one open port, which owns everything below
//	PZ   protection zone: the memory that an endpoint and its peer may reach
//	LMR  local memory region: registered bytes
//	EP   endpoint: one end of a connection
//	EVD  event dispatcher: a queue of completions and other events
//	CNO  consumer notification object: waits on several EVDs
//	PSP  public service point: a listener
//	RSP  reserved service point: a listener for one endpoint
//	CR   connection request
//	SRQ  shared receive queue
//
// # Transfers
//
// [EP.Post] and [EP.PostRecv] queue work and return at once. Each request or receive completes
// exactly once, in order, as an [Event] on the endpoint's EVD; until then its memory belongs to the
// adapter. Neither posting nor polling allocates. When a connection ends, outstanding work
// completes as [Flushed] before the connection event is queued.
//
// # Errors and concurrency
//
// Every error is an [*Error] that carries a DAT [Code] and the failing [Stage].
// Every method is safe for concurrent use, though an EVD admits one waiter at a
// time. Closing an object twice is harmless; closing one that another still
// uses fails with [InvalidState].
package dapl
