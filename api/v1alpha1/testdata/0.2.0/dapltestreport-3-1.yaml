apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:39Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-3-1
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: f02e5a75-8300-41f9-8a00-a7919b416f03
results:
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
    on node2: the client reports: iteration 1 of 3: wait for operation 1 (client RW
    8192 1): nothing moved for 8s; check both links and that the peer is running'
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
- bitsPerSecond: 39222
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
    max: 8823345
    p50: 741376
    p99: 5865472
  outcome: Passed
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
    on node1: the client reports: iteration 1 of 3: wait for operation 3 (client RR
    4096 1): nothing moved for 8s; check both links and that the peer is running'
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
- bitsPerSecond: 38770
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
    max: 3290529
    p50: 815104
    p99: 2375680
  outcome: Passed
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
round: 3
