# A pod with every rail of pool roce.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: all-rails
spec:
  spec:
    devices:
      requests:
      - name: ports
        exactly: {deviceClassName: roce-all.kubedapl.io}
---
apiVersion: v1
kind: Pod
metadata:
  name: all-rails
spec:
  resourceClaims:
  - {name: rdma, resourceClaimTemplateName: all-rails}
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
