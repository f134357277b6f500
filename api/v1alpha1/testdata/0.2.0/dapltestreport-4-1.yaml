apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:49Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-4-1
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: 4b49e108-4ed5-48bd-b564-6e8c246180bc
results:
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
    after 6ms: connecting to 10.11.0.3 port 63287
    after 25ms: sending the command
    after 39ms: running the test from port 63288 (stock server: false)
    after 8.27s: failed
  message: 'client on node2: iteration 1 of 3: wait for operation 3 (client RR 4096
    1): nothing moved for 8s; check both links and that the peer is running; server
    on node3: the client reports: iteration 1 of 3: wait for operation 3 (client RR
    4096 1): nothing moved for 8s; check both links and that the peer is running'
  outcome: Failed
  raisedBy: Client
  retest: 1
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
  retest: 1
  server:
    device: rxe0
    node: node3
    port: 1
    slot: roce-505400fffe000b03-p1
  serverPort:
    linkBitsPerSecond: 2500000000
    rail: 0
  test: bandwidth
  traffic: LineRate
  transport: roce
- bitsPerSecond: 28686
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
    max: 7689107
    p50: 847872
    p99: 4423680
  outcome: Passed
  retest: 1
  server:
    device: rxe0
    node: node3
    port: 1
    slot: roce-505400fffe000b03-p1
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
    node: node3
    port: 1
    slot: roce-505400fffe000b03-p1
  clientPort:
    errors:
      completer_retry_err: 30
      duplicate_request: 30
    linkBitsPerSecond: 2500000000
    rail: 0
    software: true
  log: |-
    opening "rxe0 1 cm=rdma" for -T T -i 3 -V --timeout 8s client RW 8192 server RW 4096 client RR 4096 server RR 4096 client SR 2048 server SR 256
    its address is 10.11.0.3
    after 0s: preparing the endpoints (1, with 37888 bytes in all)
    after 8ms: connecting to 10.11.0.2 port 63751
    after 19ms: sending the command
    after 33ms: running the test from port 63752 (stock server: false)
    after 8.276s: failed
  message: 'client on node3: iteration 1 of 3: wait for operation 1 (client RW 8192
    1): nothing moved for 8s; check both links and that the peer is running; server
    on node2: the client reports: iteration 1 of 3: wait for operation 1 (client RW
    8192 1): nothing moved for 8s; check both links and that the peer is running'
  outcome: Failed
  raisedBy: Client
  retest: 1
  server:
    device: rxe0
    node: node2
    port: 1
    slot: roce-505400fffe000b02-p1
  serverPort:
    errors:
      completer_retry_err: 30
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
    node: node3
    port: 1
    slot: roce-505400fffe000b03-p1
  clientPort:
    linkBitsPerSecond: 2500000000
    rail: 0
  message: test validate failed at stage transfer
  outcome: NotRun
  retest: 1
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
- bitsPerSecond: 32550
  client:
    device: rxe0
    node: node3
    port: 1
    slot: roce-505400fffe000b03-p1
  clientPort:
    linkBitsPerSecond: 2500000000
    rail: 0
    software: true
  latencyNanoseconds:
    max: 4610530
    p50: 765952
    p99: 3391488
  outcome: Passed
  retest: 1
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
round: 4
