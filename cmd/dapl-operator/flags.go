package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubedapl/kubedapl/controllers/monitor"
	"github.com/kubedapl/kubedapl/controllers/nodehealth"
	"github.com/kubedapl/kubedapl/controllers/testrun"
)

const lastRunnerPort = math.MaxUint16 - testrun.RunnerPorts + 1

type options struct {
	version bool

	namespace      string
	leaderElect    bool
	healthAddress  string
	metricsAddress string
	pprofAddress   string
	webhookPort    int

	poolShares map[string]int
	tests      testrun.Options

	quarantinePercent int
	monitor           monitor.Options
	nodeHealth        nodehealth.Options
	gateConfigMap     string
}

func parseFlags(argv []string, usage io.Writer) (options, error) {
	o := options{poolShares: map[string]int{}}
	flags := flag.NewFlagSet("dapl-operator", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.StringVar(&o.namespace, "namespace", "", "the operator's own namespace (required)")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "reconcile only while holding the Lease "+leaseName)
	flags.StringVar(&o.healthAddress, "health-address", ":8081", "where to serve /healthz and /readyz")
	flags.StringVar(&o.metricsAddress, "metrics-address", ":8080", "where to serve /metrics, or 0 for nowhere")
	flags.StringVar(&o.pprofAddress, "pprof-address", "", "where to serve profiles under /debug/pprof/, to anyone who can connect (default: nowhere)")
	flags.IntVar(&o.webhookPort, "webhook-port", 9443, "the webhooks' port")
	flags.StringVar(&o.tests.DefaultPool, "default-pool", "", "the pool of pods and tests that name none (default: that of ib, roce and iwarp with the most healthy bandwidth)")
	flags.Func("pool", "a configured pool and its shares, as `NAME=SHARES`; repeat it for each", func(value string) (err error) {
		name, shares, _ := strings.Cut(value, "=")
		if o.poolShares[name], err = strconv.Atoi(shares); err != nil {
			return errors.New("want NAME=SHARES, such as compute=128")
		}
		return nil
	})
	flags.StringVar(&o.tests.Image, "runner-image", "", "the image of runner pods (required)")
	pullPolicy := flags.String("runner-image-pull-policy", string(corev1.PullIfNotPresent), "its pull policy")
	flags.Func("runner-defaults", "the tolerations, resources and imagePullSecrets of every test's runners, as `JSON`", func(value string) (err error) {
		o.tests.Runner, err = testrun.ParseRunnerDefaults(value)
		return err
	})
	port := flags.Uint("runner-port", 61900, fmt.Sprintf("the first of the %d TCP ports on which runners take calls", testrun.RunnerPorts))
	flags.BoolVar(&o.tests.AssignedUIDs, "assigned-uids", false, "the platform gives each pod its user, as OpenShift does")
	flags.DurationVar(&o.tests.PreemptAfter, "preempt-after", 30*time.Second, "how long an administrator's test waits for a tenant's before that is stopped")
	flags.DurationVar(&o.tests.BlockedTimeout, "runner-blocked-timeout", 30*time.Second,
		"how long a runner may be refused, unschedulable or without its image before a test goes on without it")
	flags.BoolVar(&o.version, "version", false, "print the version and exit")
	flags.IntVar(&o.quarantinePercent, "quarantine-percent", 10, "the share of a pool's ports beyond which no more are quarantined or tainted")
	flags.BoolVar(&o.monitor.Enabled, "monitor", false, "call the monitor's agents, and judge their probes")
	flags.StringVar(&o.monitor.TopologyKey, "monitor-topology-key", "", "a node label whose values are groups, such as leaf switches")
	flags.BoolVar(&o.nodeHealth.Taint, "taint-unhealthy", false, "taint the nodes that have a confirmed fault")
	flags.StringVar(&o.gateConfigMap, "gate-config-map", "", "taint each node that is newer than this ConfigMap until it has passed a test")
	if err := flags.Parse(argv); err != nil || o.version {
		return o, err
	}
	o.tests.PullPolicy, o.tests.Port = corev1.PullPolicy(*pullPolicy), uint16(*port)
	o.tests.Namespace, o.monitor.Namespace, o.nodeHealth.Namespace = o.namespace, o.namespace, o.namespace

	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.namespace == "" || o.tests.Image == "":
		return o, errors.New("--namespace and --runner-image are required")
	case *port < 1024 || *port > lastRunnerPort:
		return o, fmt.Errorf("--runner-port is %d; runners are unprivileged, so give 1024 to %d", *port, lastRunnerPort)
	case o.quarantinePercent < 0 || o.quarantinePercent > 100:
		return o, fmt.Errorf("--quarantine-percent is %d; give 0 to 100", o.quarantinePercent)
	case !slices.Contains([]corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}, o.tests.PullPolicy):
		return o, fmt.Errorf("--runner-image-pull-policy is %q; give Always, IfNotPresent or Never", *pullPolicy)
	}
	return o, nil
}
