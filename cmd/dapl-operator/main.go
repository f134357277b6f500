// Command dapl-operator serves the webhooks, writes pods' dat.conf, carries out DaplTests and schedules, runs the
// monitor, and takes faulty ports and nodes out of use.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/kubedapl/kubedapl/internal/version"
)

func main() {
	opts, err := parseFlags(os.Args[1:], os.Stderr)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return
	case err != nil:
		fmt.Fprintln(os.Stderr, "dapl-operator:", err)
		os.Exit(2)
	case opts.version:
		fmt.Println("dapl-operator version", version.String())
		return
	}
	logger := logr.FromSlogHandler(lostRaceHandler{slog.NewJSONHandler(os.Stderr, nil)})
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if err := start(signals.SetupSignalHandler(), opts); err != nil {
		logger.Error(err, "operator stopped")
		os.Exit(1)
	}
}

func start(ctx context.Context, opts options) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("find the cluster (outside one, set KUBECONFIG): %w", err)
	}
	return run(ctx, cluster, opts)
}
