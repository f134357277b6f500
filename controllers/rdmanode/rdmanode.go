// Package rdmanode writes what an RDMANode needs and its own device plugin cannot: what makes
// a quarantine last, and which slots similar nodes use.
package rdmanode

import (
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const reconcileTimeout = time.Minute

// Setup adds the reconcilers to mgr.
func Setup(mgr manager.Manager) error {
	return errors.Join(setupQuarantine(mgr), setupSlots(mgr))
}
