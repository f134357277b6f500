# Tests every RoCE port against two others, at line rate and in both directions.
# For other hardware, change the pool to ib or iwarp; pool soft needs none.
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
  activeDeadlineSeconds: 600
