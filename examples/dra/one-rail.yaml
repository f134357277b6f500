# A pod with rail 0 of pool roce. Ranks that all ask for one rail meet on its switches.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-rail
spec:
  spec:
    devices:
      requests:
      - name: port
        exactly:
          deviceClassName: roce.kubedapl.io
          selectors: # without them, any healthy port
          - cel: {expression: "device.attributes['kubedapl.io'].rail == 0"}
      config: # optional
      - opaque:
          driver: kubedapl.io
          parameters: {provider: auto, aliases: [ofa-v2-ib0], path: /etc/dat.conf}
---
apiVersion: v1
kind: Pod
metadata:
  name: one-rail
spec:
  resourceClaims:
  - {name: rdma, resourceClaimTemplateName: one-rail}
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
