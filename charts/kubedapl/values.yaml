image:
  # The one image of the operator, the device plugin and the test runners, without its tag.
  repository: kubedapl
  # Empty means the chart's appVersion.
  tag: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent

# For the operator and the device plugin, as in [{name: registry-login}].
imagePullSecrets: []

# The pool of pods and tests that name none. Empty means that of ib, roce and iwarp with the most healthy bandwidth.
defaultPool: ""

# Selectors for ports that are never offered, as in [{devices: [mlx5_bond_*]}].
excludePorts: []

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

quarantine:
  # A test with onFault: Quarantine stops when this share of a pool's ports, rounded down, is in quarantine.
  maxPercent: 10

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
  # The priority class of its pods.
  priorityClassName: ""
  # The nodes that it may run on. They need no adapter.
  nodeSelector: {kubernetes.io/os: linux}
  # The taints that it tolerates. It prefers nodes without the label nvidia.com/gpu.present.
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}, {key: amd.com/gpu, operator: Exists, effect: NoSchedule}]
  # Its container's requests and limits.
  resources: {requests: {cpu: 50m, memory: 128Mi}}

devicePlugin:
  # The kubelet's --root-dir, which holds pod-resources/.
  kubeletDir: /var/lib/kubelet
  # Lift the limit on locked memory for containers that hold RDMA devices, where the runtime has NRI.
  nri: true
  # Grant devices through CDI where the runtime's version has it. Set this to false if yours has CDI turned off.
  cdi: true
  # While a node's plugin is evicted, no RDMA pod starts there.
  priorityClassName: system-node-critical
  # The nodes that offer ports, those of pool soft too.
  nodeSelector: {kubernetes.io/os: linux}
  # Every taint, since nodes with adapters often have one.
  tolerations: [{operator: Exists}]
  # Its container's requests and limits.
  resources: {requests: {cpu: 10m, memory: 40Mi}}
