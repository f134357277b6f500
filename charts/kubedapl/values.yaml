image:
  # The one image of the operator, the device plugin and the test runners, without its tag.
  repository: kubedapl
  # Empty means the chart's appVersion.
  tag: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent

# For all of kubedapl's pods, as in [{name: registry-login}]. Runners look for them in their test's namespace.
imagePullSecrets: []

# Added to the chart's objects, other than its CRDs.
commonLabels: {}

# The pool of pods and tests that name none. Empty means that of ib, roce and iwarp with the most healthy bandwidth.
defaultPool: ""

# Selectors for ports that are never offered, as in [{devices: [mlx5_bond_*]}].
excludePorts: []

dra:
  # Also offer ports to ResourceClaims, with a DeviceClass for each pool. It needs Kubernetes 1.34, and a runtime with CDI.
  enabled: false
  # How many devices stand for each port, each for one claim. With DRAConsumableCapacity, the last takes the rest of the pool's shares.
  shares: 4
  # The exclusive pools that go to claims, and no longer to annotated pods. Drain the nodes to change this.
  exclusivePools: []

# A port is in the first pool that selects it, else in ib, roce or iwarp, or in its aux pool if it is not the fabric. See docs/pools.md.
pools: []
# - name: compute
#   selector: {transports: [ib], devices: [], ports: [], netdevs: [], drivers: [], vendors: ["15b3"], deviceIDs: [], slots: [], boardIDs: []}
#   shares: 128     # containers that may hold one port; 1 is exclusive
#   minPorts: 7     # healthy ports that a node needs to grant compute-all; by default, all of its rails
#   params: sl=3    # for dat.conf entries, and the variables of NCCL, UCX and stock uDAPL
#   umad: false

sharedDevPlugin:
  # The config.json of k8s-rdma-shared-dev-plugin, as it is: --set-file sharedDevPlugin.config=config.json
  config: ""
  # Also grant the umad nodes, which send fabric management packets.
  umad: false

runner:
  # Added to every test's. Runners tolerate workload taints without this; it is for cordons, node pressure and the like.
  tolerations: []
  # Requests and limits for each resource that a test does not name. Without them a runner requests 50m of CPU and 64Mi,
  # and 50m and 32Mi more for each port.
  resources: {}
  # Added to every test's. The Secrets must be in the test's namespace.
  imagePullSecrets: []
  # The first of 16 TCP ports on which runners take calls. The others are for tests of several pools at once on the host's network.
  port: 61900

networkPolicy:
  # Allow the traffic that kubedapl's pods need, and no other.
  enabled: false
  # The TCP ports of the API server's endpoints.
  apiServerPorts: [443, 6443]
  # The peers that may scrape metrics, as in a policy's "from". Empty means any.
  metricsFrom: []
  # The namespaces, beside the release's, in which tests run. They must exist.
  testNamespaces: []

quarantine:
  # Tests, the monitor and nodeHealth.taint together take no more than this share of a pool's ports out of use. It is
  # rounded down, but a pool of three or more can lose one. 0 turns all such actions off.
  maxPercent: 10

monitor:
  # Probe the fabric from every port, all the time, and withhold a port that fails. See docs/monitor.md.
  enabled: false
  # A node label whose values are groups, such as leaf switches. A group that is cut off is then named by it.
  topologyKey: ""
  # RoCE, iWARP and cm=rdma need the host's addresses. InfiniBand alone does not.
  hostNetwork: true
  # The TCP port on which agents take the operator's calls. The next 64 are their connection qualifiers.
  port: 61920
  # Added to the device plugin's, whose tolerations and affinity the agents have too.
  nodeSelector: {}
  # The default lets any job go first.
  priorityClassName: ""
  # An agent uses about 20 MiB and 1% of a core. With any request, it would not start on a full node.
  resources: {requests: {cpu: 0, memory: 0}}
  # Added to its pods.
  podLabels: {}
  # Added to its pods.
  podAnnotations: {}

nodeHealth:
  # Give a node with a confirmed fault the taint kubedapl.io/unhealthy:NoSchedule.
  taint: false
  # Give each node that joins from now on the taint kubedapl.io/untested:NoSchedule, until it has passed a test.
  gate: false

monitoring:
  # Have the metrics scraped. Needs the Prometheus Operator's CRDs.
  podMonitor: false
  # Add the alerting rules. Needs the same CRDs.
  alerts: false
  # What your Prometheus selects them by, as in {release: prometheus}.
  labels: {}
  # Put the dashboard in a ConfigMap labelled grafana_dashboard, where Grafana's sidecar finds it.
  dashboard: false

operator:
  # All serve the webhooks; one reconciles.
  replicas: 2
  # While no replica runs, annotated pods are refused.
  priorityClassName: system-cluster-critical
  # The nodes that it may run on. They need no adapter.
  nodeSelector: {kubernetes.io/os: linux}
  # If no node is open to these, Helm adds the taints that most nodes have.
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  - {key: amd.com/gpu, operator: Exists, effect: NoSchedule}
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: CriticalAddonsOnly, operator: Exists}
  # Empty prefers nodes without the label nvidia.com/gpu.present, which an autoscaler may want to remove.
  affinity: {}
  # Its container's requests and limits.
  resources: {requests: {cpu: 50m, memory: 128Mi}}
  # For a control plane that cannot reach pods, as on EKS with an overlay network.
  hostNetwork: false
  ports:
    # A private GKE control plane reaches only 443 and 10250. On the host's network 10250 is the kubelet's, and becomes 9443.
    webhook: 10250
    # Serves /metrics.
    metrics: 8080
    # Serves the probes.
    health: 8081
  # Added to its pods.
  podLabels: {}
  # Added to its pods.
  podAnnotations: {}
  # Further flags, which dapl-operator --help lists.
  extraArgs: []
  # Empty starts a new replica before it stops an old one, except on the host's network.
  updateStrategy: {}

devicePlugin:
  # The kubelet's --root-dir, which holds pod-resources/.
  kubeletDir: /var/lib/kubelet
  # Lift the limit on locked memory for containers that hold RDMA devices, where the runtime has NRI.
  nri: true
  # Grant devices through CDI where the runtime's version has it. Set this to false if yours has CDI turned off.
  cdi: true
  # The host's folder in which the runtime looks for CDI files.
  cdiDir: /var/run/cdi
  # While a node's plugin is evicted, no RDMA pod starts there.
  priorityClassName: system-node-critical
  # The nodes that offer ports, those of pool soft too.
  nodeSelector: {kubernetes.io/os: linux}
  # Every taint, since nodes with adapters often have one.
  tolerations: [{operator: Exists}]
  # It uses 40 MiB and under 1% of a core. With any request, this priority would preempt a job on a full node.
  resources: {requests: {cpu: 0, memory: 0}}
  # Empty keeps it off a node while NVIDIA's network operator replaces the driver.
  affinity: {}
  # For nodes whose pod network is not up before their ports are.
  hostNetwork: false
  # Serves /metrics and the probe.
  port: 8081
  # Added to its pods.
  podLabels: {}
  # Added to its pods.
  podAnnotations: {}
  # Further flags, which dapl-device-plugin --help lists.
  extraArgs: []
  # Empty replaces a tenth at a time, and starts each before it stops the old one, except on the host's network.
  updateStrategy: {}
