# A pod with one RDMA port and a dat.conf that names it dapl0:
#
#   kubectl apply -f examples/pod.yaml
#   kubectl exec rdma-pod -- cat /etc/dat.conf
apiVersion: v1
kind: Pod
metadata:
  name: rdma-pod
  annotations:
    kubedapl.io/rdma: "1"
    # Without a pool, the port is from that of ib, roce and iwarp with the most healthy bandwidth.
    # kubedapl.io/pool: soft
spec:
  # RoCE and iWARP need this, or an interface of the pod's own. InfiniBand and soft do not.
  hostNetwork: true
  # Nodes with RDMA adapters are often GPU nodes, which have this taint.
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: main
    image: kubedapl:0.2.0 # the image that you gave the chart, or your own
    command: [sleep, infinity]
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
