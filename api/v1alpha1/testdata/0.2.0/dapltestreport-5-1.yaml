apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:58Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-5-1
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: 773f9943-004b-441c-ac57-e5a409d3eed0
results:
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
    after 48ms: connecting to 10.11.0.1 port 63728
    after 75ms: sending the command
    after 84ms: running the test from port 63729 (stock server: false)
    after 8.275s: failed
  message: 'client on node2: iteration 1 of 3: wait for operation 3 (client RR 4096
    1): nothing moved for 8s; check both links and that the peer is running; server
    on node1: the client reports: iteration 1 of 3: wait for operation 3 (client RR
    4096 1): nothing moved for 8s; check both links and that the peer is running'
  outcome: Failed
  raisedBy: Client
  retest: 2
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
- cause: EarlierFailure
  client:
    device: rxe0
    node: node2
    port: 1
    slot: roce-505400fffe000b02-p1
  clientPort:
    linkBitsPerSecond: 2500000000
    rail: 0
  message: test validate failed at stage transfer
  outcome: NotRun
  retest: 2
  server:
    device: rxe0
    node: node1
    port: 1
    slot: roce-505400fffe000b01-p1
  serverPort:
    linkBitsPerSecond: 2500000000
    rail: 0
  test: bandwidth
  traffic: LineRate
  transport: roce
- bitsPerSecond: 41767
  client:
    device: rxe0
    node: node2
    port: 1
    slot: roce-505400fffe000b02-p1
  clientPort:
    linkBitsPerSecond: 2500000000
    rail: 0
    software: true
  latencyNanoseconds:
    max: 6553298
    p50: 618496
    p99: 2703360
  outcome: Passed
  retest: 2
  server:
    device: rxe0
    node: node1
    port: 1
    slot: roce-505400fffe000b01-p1
  serverPort:
    linkBitsPerSecond: 2500000000
    rail: 0
    software: true
  test: latency
  traffic: Small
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
    after 5ms: connecting to 10.11.0.2 port 63755
    after 61ms: sending the command
    after 69ms: running the test from port 63756 (stock server: false)
    after 8.273s: failed
  message: 'client on node1: iteration 1 of 3: wait for operation 1 (client RW 8192
    1): nothing moved for 8s; check both links and that the peer is running; server
    on node2: the client reports: iteration 1 of 3: wait for operation 1 (client RW
    8192 1): nothing moved for 8s; check both links and that the peer is running'
  outcome: Failed
  raisedBy: Client
  retest: 2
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
- cause: EarlierFailure
  client:
    device: rxe0
    node: node1
    port: 1
    slot: roce-505400fffe000b01-p1
  clientPort:
    linkBitsPerSecond: 2500000000
    rail: 0
  message: test validate failed at stage transfer
  outcome: NotRun
  retest: 2
  server:
    device: rxe0
    node: node2
    port: 1
    slot: roce-505400fffe000b02-p1
  serverPort:
    linkBitsPerSecond: 2500000000
    rail: 0
  test: bandwidth
  traffic: LineRate
  transport: roce
- bitsPerSecond: 24585
  client:
    device: rxe0
    node: node1
    port: 1
    slot: roce-505400fffe000b01-p1
  clientPort:
    linkBitsPerSecond: 2500000000
    rail: 0
    software: true
  latencyNanoseconds:
    max: 5470034
    p50: 634880
    p99: 2023424
  outcome: Passed
  retest: 2
  server:
    device: rxe0
    node: node2
    port: 1
    slot: roce-505400fffe000b02-p1
  serverPort:
    linkBitsPerSecond: 2500000000
    rail: 0
    software: true
  test: latency
  traffic: Small
  transport: roce
round: 5
