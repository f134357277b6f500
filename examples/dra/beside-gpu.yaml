# A pod with a GPU and a port under the same PCIe root or, if there is none, on the same NUMA node.
# The GPU's DRA driver must publish both attributes. If it lacks one, remove that subrequest and its constraint.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: beside-gpu
spec:
  spec:
    devices:
      requests:
      # The port comes first, so that every GPU is tried before the NUMA node will do.
      - name: port
        firstAvailable:
        - {name: same-root, deviceClassName: roce.kubedapl.io}
        - {name: same-numa, deviceClassName: roce.kubedapl.io}
      - name: gpu
        exactly: {deviceClassName: gpu.nvidia.com}
      constraints:
      - {requests: [gpu, port/same-root], matchAttribute: resource.kubernetes.io/pcieRoot}
      - {requests: [gpu, port/same-numa], matchAttribute: resource.kubernetes.io/numaNode}
---
apiVersion: v1
kind: Pod
metadata:
  name: beside-gpu
spec:
  resourceClaims:
  - {name: rdma, resourceClaimTemplateName: beside-gpu}
  # RoCE and iWARP need this. InfiniBand and soft do not.
  hostNetwork: true
  tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  terminationGracePeriodSeconds: 1
  securityContext: {runAsNonRoot: true, runAsUser: 1000}
  containers:
  - name: main
    image: kubedapl:0.2.0 # the image that you gave the chart, or your own
    command: [sleep, infinity]
    resources:
      claims: [{name: rdma}]
