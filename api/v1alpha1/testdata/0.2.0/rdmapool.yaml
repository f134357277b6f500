apiVersion: kubedapl.io/v1alpha1
kind: RDMAPool
metadata:
  creationTimestamp: "2026-12-31T02:46:29Z"
  generation: 1
  name: roce
  uid: bd62a2ff-f49c-472d-aedf-a9b54cd2bae9
status:
  heartbeatTime: "2026-12-31T02:48:32Z"
  lost: 0
  ports: 3
  probedPorts: 3
  probes: 100
  roundTripNanoseconds: 8378192
