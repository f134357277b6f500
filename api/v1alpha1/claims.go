package v1alpha1

import "strings"

// Driver is the name of the DRA driver.
const Driver = Group

// ClaimConfigKind may be given as the kind of a claim's opaque parameters.
const ClaimConfigKind = "PortConfig"

// ClassPool returns the pool of one of the chart's DeviceClasses, or "" for any other class. That of
// POOL.kubedapl.io gives one port, and that of POOL-all.kubedapl.io the whole pool.
func ClassPool(class string) (pool string, whole bool) {
	name, ours := strings.CutSuffix(class, "."+Driver)
	if !ours {
		return "", false
	}
	return strings.CutSuffix(name, "-all")
}
