apiVersion: kubedapl.io/v1alpha1
grant:
  container: p11
  namespace: kubedapl
  pod: p11
  podUID: 5937aabc-0310-4627-a0e5-7f5b74ba5db9
  ports:
  - device: soft
    node: node1
    port: 1
  resource: kubedapl.io/soft
kind: RDMAGrant
metadata:
  creationTimestamp: "2026-12-31T02:50:47Z"
  generation: 1
  name: 5937aabc-0310-4627-a0e5-7f5b74ba5db9.p11
  namespace: kubedapl
  ownerReferences:
  - apiVersion: v1
    controller: true
    kind: Pod
    name: p11
    uid: 5937aabc-0310-4627-a0e5-7f5b74ba5db9
  uid: a7e4886b-95e4-4db6-a48b-86351ceaabed
node: node1
