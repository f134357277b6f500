apiVersion: kubedapl.io/v1alpha1
kind: RDMANode
metadata:
  annotations:
    kubedapl.io/kept-for: quarantine
  creationTimestamp: "2026-12-31T02:42:44Z"
  generation: 5
  name: node2
  uid: 568799da-580d-4617-a6aa-026967e2c56b
spec:
  quarantine:
  - device: rxe0
    port: 1
    reason: waiting for a new cable
    slot: roce-505400fffe000b02-p1
  tainted: true
status:
  conditions:
  - lastTransitionTime: "2026-12-31T02:42:44Z"
    message: Every pod can open the ports that it is granted.
    reason: Shared
    status: "True"
    type: SharedNamespaces
  - lastTransitionTime: "2026-12-31T02:42:44Z"
    message: Every selector and quarantine entry matches a port.
    reason: Matched
    status: "True"
    type: SelectorsMatch
  - lastTransitionTime: "2026-12-31T02:42:44Z"
    message: Containers that hold RDMA devices may lock any amount of memory.
    reason: NRI
    status: "True"
    type: MemlockLifted
  grants:
  - container: monitor
    namespace: kubedapl
    pod: kubedapl-monitor-q5w66
    podUID: 261088e7-248f-4b6c-9d8f-d1cb2f9cdda4
    ports:
    - device: rxe0
      node: node2
      port: 1
      slot: roce-505400fffe000b02-p1
    - device: siw0
      node: node2
      port: 1
      slot: iwarp-505400fffe000c02-p1
    - device: soft
      node: node2
      port: 1
    resource: kubedapl.io/probe
  grantsTime: "2026-12-31T02:47:34Z"
  heartbeatTime: "2026-12-31T02:47:41Z"
  history:
  - bandwidth:
    - bitsPerSecond: 121830369
      time: "2026-12-31T02:44:03Z"
    - bitsPerSecond: 142592733
      time: "2026-12-31T02:45:23Z"
    - bitsPerSecond: 137838004
      time: "2026-12-31T02:45:46Z"
    faults:
    - end: "2026-12-31T02:45:23Z"
      start: "2026-12-31T02:44:58Z"
      summary: 'Port node2 rxe0:1 drops large packets: compare the MTU of its interface
        with that of its switch port.'
      test: kubedapl/second
    - start: "2026-12-31T02:47:54Z"
      summary: Port node2 rxe0:1 fails with every partner
    slot: roce-505400fffe000b02-p1
  lastTest:
    name: rerun-pcl5d
    namespace: kubedapl
    phase: Passed
    pool: roce
    summary: 1 port passed.
    time: "2026-12-31T02:45:46Z"
  monitor:
  - fault:
      advice: Check its cable, and the VLAN, partition and filters of its switch port.
      confirmed: true
      device: rxe0
      evidence: 55 of 117 probes in 15s were lost (47%). Its partners on node1 and
        node3 do well with others.
      kind: PortFault
      node: node2
      port: 1
      since: "2026-12-31T02:47:54Z"
      slot: roce-505400fffe000b02-p1
      summary: Port node2 rxe0:1 fails with every partner
    slot: roce-505400fffe000b02-p1
    state: Faulty
  - slot: iwarp-505400fffe000c02-p1
    state: Healthy
  pools:
  - name: rerun-pcl5d
    namespace: kubedapl
    phase: Passed
    pool: roce
    summary: 1 port passed.
    time: "2026-12-31T02:45:46Z"
  ports:
  - addresses:
    - 10.11.0.2
    bitsPerSecond: 2500000000
    device: rxe0
    healthy: false
    mtu: 1500
    netdev: eth1
    pool: roce
    port: 1
    rail: 0
    reason: 'quarantined: waiting for a new cable'
    slot: roce-505400fffe000b02-p1
    software: true
    state: ACTIVE
    transport: roce
  - addresses:
    - 10.12.0.2
    bitsPerSecond: 2500000000
    device: siw0
    healthy: true
    mtu: 1500
    netdev: eth2
    pool: iwarp
    port: 1
    rail: 0
    slot: iwarp-505400fffe000c02-p1
    software: true
    state: ACTIVE
    transport: iwarp
  - device: soft
    healthy: true
    pool: soft
    port: 1
    rail: 0
    state: ACTIVE
    transport: soft
  summary: iwarp 1/1, roce 0/1, soft 1/1
