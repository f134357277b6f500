// Package linkstate names the states of a port's link, as the kernel gives them.
package linkstate

// The states.
const (
	Down = "DOWN"
	// Init and Armed wait for a subnet manager or, on iWARP, for an address.
	Init   = "INIT"
	Armed  = "ARMED"
	Active = "ACTIVE"
	// ActiveDefer is an active link that is recovering from an error.
	ActiveDefer = "ACTIVE_DEFER"
)

// IsActive reports whether a link in this state carries traffic.
func IsActive(state string) bool { return state == Active || state == ActiveDefer }
