apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:25Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-1-1
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: 7bf7b6b2-8ff3-483d-9b6c-1790c839119f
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
    after 38ms: connecting to 10.11.0.3 port 63277
    after 55ms: sending the command
    after 65ms: running the test from port 63278 (stock server: false)
    after 8.287s: failed
  message: 'client on node2: iteration 1 of 3: wait for operation 3 (client RR 4096
    1): nothing moved for 8s; check both links and that the peer is running; server
    on node3: the client reports: iteration 1 of 3: wait for operation 3 (client RR
    4096 1): nothing moved for 8s; check both links and that the peer is running'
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
    node: node3
    port: 1
    slot: roce-505400fffe000b03-p1
  serverPort:
    linkBitsPerSecond: 2500000000
    rail: 0
  test: bandwidth
  traffic: LineRate
  transport: roce
- bitsPerSecond: 30288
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
    max: 10171778
    p50: 839680
    p99: 8290304
  outcome: Passed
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
    node: node3
    port: 1
    slot: roce-505400fffe000b03-p1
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
- bitsPerSecond: 44413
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
    max: 9589864
    p50: 905216
    p99: 5799936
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
round: 1
