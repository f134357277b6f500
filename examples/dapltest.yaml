# Tests every RoCE port against two others, in both directions. For other hardware, change the pool
# to ib or iwarp; pool soft needs none.
#
#   kubectl apply -f dapltest.yaml
#   kubectl wait --for=condition=Complete dapltest/fabric --timeout=10m
#   kubectl get dapltests -o wide
#
# RoCE and iWARP runners use the host's network, which the namespace's Pod Security level must allow.
apiVersion: kubedapl.io/v1alpha1
kind: DaplTest
metadata:
  name: fabric
spec:
  pool: roce
  peers: 2
  # Short enough for emulated nodes. On adapters, leave tests out: the default suite measures at line rate.
  tests:
  - name: bandwidth
    args: -T P -i 32 -p 8 RW 65536
    timeout: 60s
  - name: latency
    args: -T P -i 50 -p 1 RR 4
    timeout: 60s
  activeDeadlineSeconds: 600
