package plugincmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/kubedapl/kubedapl/deviceplugin"
	"github.com/kubedapl/kubedapl/internal/version"
)

const rootUsage = "folder that holds the node's sys/ and dev/, and if possible proc/net/ and var/lib/kubedapl/"

func newServeCommand(driver deviceplugin.Driver) *cobra.Command {
	plugin := deviceplugin.Config{Driver: driver}
	var healthAddress, settingsFile string
	command := &cobra.Command{
		Use:               "dapl-device-plugin",
		Short:             "Offer this node's RDMA ports to its kubelet",
		Version:           version.String(),
		Args:              cobra.NoArgs,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE: func(command *cobra.Command, _ []string) error {
			if plugin.NodeName == "" {
				return errors.New("--node-name is required; to list this machine's ports, run `dapl-device-plugin discover`")
			}
			var err error
			if plugin.Settings, err = readSettings(settingsFile); err != nil {
				return err
			}
			log := logr.FromSlogHandler(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			klog.SetLogger(log)
			return serve(logr.NewContext(command.Context(), log), plugin, healthAddress)
		},
	}
	flags := command.Flags()
	flags.StringVar(&plugin.NodeName, "node-name", "", "name of this node (required)")
	flags.StringVar(&plugin.Root, "root", "/", rootUsage)
	flags.StringVar(&plugin.KubeletDir, "kubelet-dir", "/var/lib/kubelet", "folder that holds the kubelet's device-plugins/ and pod-resources/")
	flags.StringVar(&healthAddress, "health-address", ":8081", "address that serves /readyz and /metrics")
	flags.StringVar(&settingsFile, "config", "", configUsage)
	flags.StringVar(&plugin.NRISocket, "nri-socket", "", "the runtime's NRI socket, to lift the limit on locked memory (usually /var/run/nri/nri.sock)")
	flags.StringVar(&plugin.CDIDir, "cdi-dir", "", "folder for the CDI file, used if the runtime has CDI (usually /var/run/cdi)")
	if driver != nil {
		flags.StringVar(&plugin.DRADir, "dra-dir", "/var/lib/kubelet", "the kubelet's root on the host, whose plugins/ and plugins_registry/ have the same paths here")
	}
	command.AddCommand(newDiscoverCommand(), newSnapshotCommand())
	return command
}

func serve(ctx context.Context, settings deviceplugin.Config, healthAddress string) error {
	var err error
	cluster := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	if settings.API, err = cluster.ClientConfig(); err != nil {
		return fmt.Errorf("find the API server (outside a pod, set KUBECONFIG): %w", err)
	}
	plugin, err := deviceplugin.New(settings)
	if err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := plugin.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	registry := prometheus.NewRegistry()
	registry.MustRegister(plugin.Metrics(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, Timeout: 30 * time.Second}))
	health := &http.Server{Addr: healthAddress, Handler: mux, ReadTimeout: 30 * time.Second}

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return errors.Join(plugin.Run(ctx), health.Close()) })
	tasks.Go(func() error {
		if err := health.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve /readyz (see --health-address): %w", err)
		}
		return nil
	})
	return tasks.Wait()
}
