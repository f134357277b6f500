//go:build lab && soak

package cluster

func init() { soak = true }
