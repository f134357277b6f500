apiVersion: kubedapl.io/v1alpha1
kind: DaplTest
metadata:
  creationTimestamp: "2026-12-31T02:44:09Z"
  generateName: run-
  generation: 1
  name: second
  namespace: kubedapl
  uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
spec:
  busyNodes: Test
  network: Auto
  onFault: Quarantine
  provider: go
  rails: Same
  recordVerdicts: true
status:
  attempts: 5
  bandwidth: 110 Mb/s
  completionTime: "2026-12-31T02:44:58Z"
  conditions:
  - lastTransitionTime: "2026-12-31T02:44:58Z"
    message: 'Port node2 rxe0:1 drops large packets: compare the MTU of its interface
      with that of its switch port; 1 port quarantined.'
    reason: Failed
    status: "True"
    type: Complete
  - lastTransitionTime: "2026-12-31T02:44:58Z"
    message: 'Port node2 rxe0:1 drops large packets: compare the MTU of its interface
      with that of its switch port; 1 port quarantined.'
    reason: Failed
    status: "False"
    type: Passed
  - lastTransitionTime: "2026-12-31T02:44:58Z"
    message: 'Port node2 rxe0:1 drops large packets: compare the MTU of its interface
      with that of its switch port; 1 port quarantined.'
    reason: Failed
    status: "True"
    type: Failed
  - lastTransitionTime: "2026-12-31T02:44:58Z"
    message: 'Port node2 rxe0:1 drops large packets: compare the MTU of its interface
      with that of its switch port; 1 port quarantined.'
    reason: Failed
    status: "True"
    type: Stalled
  failed: 4
  failures:
  - cause: Timeout
    client:
      device: rxe0
      node: node2
      port: 1
      slot: roce-505400fffe000b02-p1
    clientPort:
      errors:
        completer_retry_err: 30
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    log: |-
      opening "rxe0 1 cm=rdma" for -T T -i 3 -V --timeout 8s client RW 8192 server RW 4096 client RR 4096 server RR 4096 client SR 2048 server SR 256
      its address is 10.11.0.2
      after 0s: preparing the endpoints (1, with 37888 bytes in all)
      after 38ms: connecting to 10.11.0.3 port 63277
      after 55ms: sending the command
      after 65ms: running the test from port 63278 (stock server: false)
      after 8.287s: failed
    message: 'client on node2: iteration 1 of 3: wait for operation 3 (client RR 4096
      1): nothing moved for 8s; check both links and that the peer is running; server
      on node3: the client reports: iteration 1 of 3: wait for operation 3 (client
      RR 4096 1): nothing moved for 8s; check both links and that the peer is running'
    outcome: Failed
    raisedBy: Client
    server:
      device: rxe0
      node: node3
      port: 1
      slot: roce-505400fffe000b03-p1
    serverPort:
      errors:
        completer_retry_err: 30
        duplicate_request: 30
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    stage: transfer
    test: validate
    traffic: Large
    transport: roce
  - cause: Timeout
    client:
      device: rxe0
      node: node3
      port: 1
      slot: roce-505400fffe000b03-p1
    clientPort:
      errors:
        completer_retry_err: 29
        duplicate_request: 29
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    log: |-
      opening "rxe0 1 cm=rdma" for -T T -i 3 -V --timeout 8s client RW 8192 server RW 4096 client RR 4096 server RR 4096 client SR 2048 server SR 256
      its address is 10.11.0.3
      after 0s: preparing the endpoints (1, with 37888 bytes in all)
      after 6ms: connecting to 10.11.0.2 port 63743
      after 34ms: sending the command
      after 56ms: running the test from port 63744 (stock server: false)
      after 8.273s: failed
    message: 'client on node3: iteration 1 of 3: wait for operation 1 (client RW 8192
      1): nothing moved for 8s; check both links and that the peer is running; server
      on node2: the client reports: iteration 1 of 3: wait for operation 1 (client
      RW 8192 1): nothing moved for 8s; check both links and that the peer is running'
    outcome: Failed
    raisedBy: Client
    server:
      device: rxe0
      node: node2
      port: 1
      slot: roce-505400fffe000b02-p1
    serverPort:
      errors:
        completer_retry_err: 29
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    stage: transfer
    test: validate
    traffic: Large
    transport: roce
  - cause: Timeout
    client:
      device: rxe0
      node: node1
      port: 1
      slot: roce-505400fffe000b01-p1
    clientPort:
      errors:
        completer_retry_err: 29
        duplicate_request: 29
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    log: |-
      opening "rxe0 1 cm=rdma" for -T T -i 3 -V --timeout 8s client RW 8192 server RW 4096 client RR 4096 server RR 4096 client SR 2048 server SR 256
      its address is 10.11.0.1
      after 0s: preparing the endpoints (1, with 37888 bytes in all)
      after 37ms: connecting to 10.11.0.2 port 63747
      after 71ms: sending the command
      after 87ms: running the test from port 63748 (stock server: false)
      after 8.29s: failed
    message: 'client on node1: iteration 1 of 3: wait for operation 1 (client RW 8192
      1): nothing moved for 8s; check both links and that the peer is running; server
      on node2: the client reports: iteration 1 of 3: wait for operation 1 (client
      RW 8192 1): nothing moved for 8s; check both links and that the peer is running'
    outcome: Failed
    raisedBy: Client
    server:
      device: rxe0
      node: node2
      port: 1
      slot: roce-505400fffe000b02-p1
    serverPort:
      errors:
        completer_retry_err: 29
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    stage: transfer
    test: validate
    traffic: Large
    transport: roce
  - cause: Timeout
    client:
      device: rxe0
      node: node2
      port: 1
      slot: roce-505400fffe000b02-p1
    clientPort:
      errors:
        completer_retry_err: 29
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    log: |-
      opening "rxe0 1 cm=rdma" for -T T -i 3 -V --timeout 8s client RW 8192 server RW 4096 client RR 4096 server RR 4096 client SR 2048 server SR 256
      its address is 10.11.0.2
      after 0s: preparing the endpoints (1, with 37888 bytes in all)
      after 8ms: connecting to 10.11.0.1 port 63724
      after 56ms: sending the command
      after 80ms: running the test from port 63725 (stock server: false)
      after 8.27s: failed
    message: 'client on node2: iteration 1 of 3: wait for operation 3 (client RR 4096
      1): nothing moved for 8s; check both links and that the peer is running; server
      on node1: the client reports: iteration 1 of 3: wait for operation 3 (client
      RR 4096 1): nothing moved for 8s; check both links and that the peer is running'
    outcome: Failed
    raisedBy: Client
    server:
      device: rxe0
      node: node1
      port: 1
      slot: roce-505400fffe000b01-p1
    serverPort:
      errors:
        completer_retry_err: 29
        duplicate_request: 29
      linkBitsPerSecond: 2500000000
      rail: 0
      software: true
    stage: transfer
    test: validate
    traffic: Large
    transport: roce
  findingCount: 1
  findings:
  - advice: Compare the MTU of its interface with that of its switch port.
    cause: LargePacketsDropped
    confirmed: true
    device: rxe0
    evidence: '4 of 8 runs failed. In retests, 4 of 8 runs failed. Runs with only
      small messages passed. Its partners on node1 and node3 do well with others.
      Error counters rose: completer_retry_err +235. For example, validate from node1
      rxe0:1 to node2 rxe0:1 failed at stage transfer with Timeout: client on node1:
      iteration 1 of 3: wait for operation 1 (client RW 8192 1): nothing moved for
      8s; check both links and that the peer is running; server on node2: the client
      reports: iteration 1 of 3: wait for operation 1 (client RW 8192 1): nothing
      moved for 8s; check both links and that the peer is.'
    kind: PortFault
    node: node2
    port: 1
    slot: roce-505400fffe000b02-p1
    summary: Port node2 rxe0:1 drops large packets
  latency: 815 us
  notRun: 4
  observedGeneration: 1
  passed: 10
  phase: Failed
  planned: 18
  pool: roce
  quarantined:
  - device: rxe0
    node: node2
    port: 1
    slot: roce-505400fffe000b02-p1
  retests: 12
  slow: 0
  startTime: "2026-12-31T02:44:09Z"
  summary: 'Port node2 rxe0:1 drops large packets: compare the MTU of its interface
    with that of its switch port; 1 port quarantined.'
  tests:
  - bitsPerSecond:
      max: 14408286
      median: 11209390
      min: 11209390
    failed: 4
    latencyNanoseconds:
      max: 17956864
      median: 13303808
      min: 13303808
    name: validate
    notRun: 0
    passed: 2
    slow: 0
  - bitsPerSecond:
      max: 122616321
      median: 110394053
      min: 110394053
    failed: 0
    latencyNanoseconds:
      max: 9895936
      median: 9240576
      min: 9240576
    name: bandwidth
    notRun: 4
    passed: 2
    slow: 0
  - bitsPerSecond:
      max: 44413
      median: 30288
      min: 17704
    failed: 0
    latencyNanoseconds:
      max: 905216
      median: 815104
      min: 741376
    name: latency
    notRun: 0
    passed: 6
    slow: 0
