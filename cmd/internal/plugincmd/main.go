// Package plugincmd is the command line of the device plugin, which is built with and without DRA.
package plugincmd

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/kubedapl/kubedapl/deviceplugin"
)

// Main runs the command, and returns its exit status. The driver may be nil.
func Main(driver deviceplugin.Driver) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if newServeCommand(driver).ExecuteContext(ctx) != nil {
		return 1
	}
	return 0
}
