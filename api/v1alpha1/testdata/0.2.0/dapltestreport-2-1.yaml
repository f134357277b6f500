apiVersion: kubedapl.io/v1alpha1
kind: DaplTestReport
metadata:
  creationTimestamp: "2026-12-31T02:44:30Z"
  generation: 1
  labels:
    kubedapl.io/test: second
    kubedapl.io/test-uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  name: second-5d37f3db-2-1
  namespace: kubedapl
  ownerReferences:
  - apiVersion: kubedapl.io/v1alpha1
    blockOwnerDeletion: true
    controller: true
    kind: DaplTest
    name: second
    uid: 5d37f3db-cf9b-4083-83d4-a797d28854c8
  uid: 42d98253-3854-4c07-9686-bac387a7e375
results:
- bitsPerSecond: 14408286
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
    max: 22205046
    p50: 13303808
    p99: 22151168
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
  test: validate
  traffic: Large
  transport: roce
- bitsPerSecond: 110394053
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
    max: 29658034
    p50: 9895936
    p99: 29658034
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
  test: bandwidth
  traffic: LineRate
  transport: roce
- bitsPerSecond: 17704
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
    max: 9122798
    p50: 823296
    p99: 7110656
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
- bitsPerSecond: 11209390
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
    max: 28367504
    p50: 17956864
    p99: 28367504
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
  test: validate
  traffic: Large
  transport: roce
- bitsPerSecond: 122616321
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
    max: 38931001
    p50: 9240576
    p99: 38931001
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
  test: bandwidth
  traffic: LineRate
  transport: roce
- bitsPerSecond: 21292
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
    max: 6639949
    p50: 749568
    p99: 5996544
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
round: 2
