---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dapltestreports.kubedapl.io
spec:
  group: kubedapl.io
  names:
    kind: DaplTestReport
    listKind: DaplTestReportList
    plural: dapltestreports
    singular: dapltestreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.kubedapl\.io/test
      name: Test
      type: string
    - jsonPath: .round
      name: Round
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          DaplTestReport holds part of the record of the DaplTest that owns it, in at most 640 KiB.
          Each holds a decision about what to run, some results of one round, or part of the final diagnosis.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          findings:
            description: Findings go on from those in the test's status, in the order
              of the reports' names.
            items:
              description: Finding names one thing that is wrong, and what to do about
                it.
              properties:
                advice:
                  description: Advice is the next step.
                  type: string
                cause:
                  description: Cause says in one word what lies behind the finding,
                    as in PacketLoss or Memlock, if the evidence shows it.
                  type: string
                confirmed:
                  description: Confirmed is set once retests, or the port's own link
                    state, have borne the finding out.
                  type: boolean
                device:
                  description: Device is the device at fault, if there is just one.
                  type: string
                evidence:
                  description: Evidence says how that is known.
                  type: string
                group:
                  description: Group is the topology value of the nodes that a Partition
                    cuts off.
                  type: string
                kind:
                  description: Kind is what the finding blames.
                  enum:
                  - PortFault
                  - PortSlow
                  - PortMissing
                  - NodeFault
                  - RailFault
                  - FabricFault
                  - Partition
                  - PathFault
                  - GPUPath
                  - Inconclusive
                  - Setup
                  type: string
                node:
                  description: Node is the node at fault, if there is just one. For
                    a PathFault it is one end.
                  type: string
                nodes:
                  description: Nodes holds the first 20 nodes of a finding about several.
                  items:
                    type: string
                  type: array
                  x-kubernetes-list-type: atomic
                peer:
                  description: Peer is the other end of a PathFault.
                  properties:
                    device:
                      description: Device is the RDMA device's name on that node.
                      type: string
                    node:
                      description: Node is the name of the port's node.
                      type: string
                    port:
                      description: Port is the port's number on the device, from 1.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    slot:
                      description: Slot identifies the port in its node, whatever
                        its device is called later.
                      type: string
                  required:
                  - node
                  type: object
                port:
                  description: Port is the port's number on that device.
                  format: int32
                  maximum: 2147483647
                  minimum: -2147483648
                  type: integer
                rail:
                  description: Rail is the rail of a RailFault.
                  format: int32
                  maximum: 2147483647
                  minimum: -2147483648
                  type: integer
                slot:
                  description: Slot identifies that port in its node, whatever its
                    device is called later.
                  type: string
                summary:
                  description: Summary says what is wrong.
                  type: string
              required:
              - kind
              type: object
            type: array
            x-kubernetes-list-type: atomic
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          notTested:
            description: NotTested lists the nodes whose runners were missing for
              some of these results.
            items:
              description: NotTested says why a node was left out.
              properties:
                message:
                  description: Message gives the details and the remedy.
                  type: string
                node:
                  description: Node is the node's name.
                  type: string
                reason:
                  description: Reason classifies the obstacle.
                  type: string
              required:
              - message
              - node
              - reason
              type: object
            type: array
            x-kubernetes-list-type: atomic
          plan:
            description: Plan is the plan or a later addition to it, in a form that
              is private to the operator.
            format: byte
            type: string
          results:
            description: Results are the results. Each planned run appears in exactly
              one of a test's reports.
            items:
              description: Result is one run of one test, in one direction between
                two ports.
              properties:
                bitsPerSecond:
                  description: BitsPerSecond is the payload's bandwidth.
                  format: int64
                  type: integer
                cause:
                  description: Cause classifies what went wrong, in one word.
                  type: string
                client:
                  description: Client is the port that connected and drove the test.
                  properties:
                    device:
                      description: Device is the RDMA device's name on that node.
                      type: string
                    node:
                      description: Node is the name of the port's node.
                      type: string
                    port:
                      description: Port is the port's number on the device, from 1.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    slot:
                      description: Slot identifies the port in its node, whatever
                        its device is called later.
                      type: string
                  required:
                  - node
                  type: object
                clientPort:
                  description: ClientPort describes the client's port during the run.
                  properties:
                    busy:
                      description: Busy is set if the port was carrying other traffic,
                        so that the run's speed says nothing about it.
                      type: boolean
                    errors:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: Errors gives the increase of each error counter
                        that rose during the run.
                      type: object
                    group:
                      description: Group is the node's value of the test's topology
                        key.
                      type: string
                    linkBitsPerSecond:
                      description: LinkBitsPerSecond is the link's nominal rate.
                      format: int64
                      type: integer
                    model:
                      description: Model identifies the kind of adapter, as by its
                        board ID.
                      type: string
                    partner:
                      description: Partner is set if the port's node is not under
                        test, and took part only as a partner.
                      type: boolean
                    pcie:
                      description: PCIe is what the path from the adapter to the processor
                        can carry, if the kernel shows it.
                      properties:
                        bitsPerSecond:
                          description: BitsPerSecond is that of the slowest link,
                            at the speed and width at which it came up.
                          format: int64
                          type: integer
                        maxBitsPerSecond:
                          description: MaxBitsPerSecond is the same with each link
                            at the best speed and width that both of its ends have.
                          format: int64
                          type: integer
                        sharedBitsPerSecond:
                          description: |-
                            SharedBitsPerSecond is this port's part while the node's other ports under test use the same links.
                            It is absent if they take nothing from it.
                          format: int64
                          type: integer
                      type: object
                    rail:
                      description: Rail is the port's rail. It is given only if the
                        test covers all of the node's rails.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    software:
                      description: Software is set for a port with no adapter behind
                        it, such as rxe or siw. Its link rate limits nothing.
                      type: boolean
                    state:
                      description: State is the link's state. It may be left out when
                        that is ACTIVE.
                      type: string
                    throttled:
                      description: Throttled is set if the runner was kept from the
                        processor for much of the run.
                      type: boolean
                    warnings:
                      description: |-
                        Warnings are the first three that the port had when the test began. They are given once for each of
                        its pairs, in the first result in which it is the client.
                      items:
                        description: PortWarning is something that will hold back
                          a port that works.
                        properties:
                          message:
                            description: Message gives the figures, and says what
                              to do.
                            type: string
                          reason:
                            description: |-
                              Reason is PCIeDowngraded, PCIeTooSlow, LowLinkRate, NoAddress, ZeroGUID or NoGPUDirect. A test's results can also have
                              OddMTU and OddFirmware.
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                expectedBitsPerSecond:
                  description: ExpectedBitsPerSecond is the least bandwidth that the
                    test's expect allows. It replaces the usual share of line rate.
                  format: int64
                  type: integer
                latencyNanoseconds:
                  description: LatencyNanoseconds times one operation from post to
                    completion (-T P), or one iteration (-T T).
                  properties:
                    max:
                      description: Max is the slowest operation.
                      format: int64
                      type: integer
                    p50:
                      description: P50 is the median. Stock dapltest and a timed perftest
                        report only a mean, which takes its place.
                      format: int64
                      type: integer
                    p99:
                      description: P99 is the 99th percentile.
                      format: int64
                      type: integer
                  type: object
                log:
                  description: Log holds the runner's last lines about a run that
                    failed, from the end that knew more.
                  type: string
                loopback:
                  description: Loopback marks a port that was paired with itself,
                    so that no cable was tested.
                  type: boolean
                medianBitsPerSecond:
                  description: MedianBitsPerSecond is the median bandwidth of this
                    run and its repeats.
                  format: int64
                  type: integer
                memory:
                  description: Memory is GPU if the buffers were in a GPU's memory.
                    Such a run is no evidence about a port or a cable.
                  enum:
                  - GPU
                  type: string
                message:
                  description: Message explains what went wrong.
                  type: string
                outcome:
                  description: Outcome is the verdict.
                  enum:
                  - Passed
                  - Slow
                  - Failed
                  - NotRun
                  type: string
                raisedBy:
                  description: RaisedBy is the end that reported the failure itself,
                    or that had no runner.
                  enum:
                  - Client
                  - Server
                  type: string
                repeats:
                  description: |-
                    Repeats counts the other runs in the same round of a long burn-in, which passed and are not kept.
                    The one that is kept is the one that did not pass, or else the slowest.
                  format: int32
                  maximum: 2147483647
                  minimum: -2147483648
                  type: integer
                retest:
                  description: Retest numbers the extra round that the run belongs
                    to, from 1. Planned runs have none.
                  format: int32
                  maximum: 2147483647
                  minimum: -2147483648
                  type: integer
                server:
                  description: Server is the port that listened.
                  properties:
                    device:
                      description: Device is the RDMA device's name on that node.
                      type: string
                    node:
                      description: Node is the name of the port's node.
                      type: string
                    port:
                      description: Port is the port's number on the device, from 1.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    slot:
                      description: Slot identifies the port in its node, whatever
                        its device is called later.
                      type: string
                  required:
                  - node
                  type: object
                serverPort:
                  description: ServerPort describes the server's port during the run.
                  properties:
                    busy:
                      description: Busy is set if the port was carrying other traffic,
                        so that the run's speed says nothing about it.
                      type: boolean
                    errors:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: Errors gives the increase of each error counter
                        that rose during the run.
                      type: object
                    group:
                      description: Group is the node's value of the test's topology
                        key.
                      type: string
                    linkBitsPerSecond:
                      description: LinkBitsPerSecond is the link's nominal rate.
                      format: int64
                      type: integer
                    model:
                      description: Model identifies the kind of adapter, as by its
                        board ID.
                      type: string
                    partner:
                      description: Partner is set if the port's node is not under
                        test, and took part only as a partner.
                      type: boolean
                    pcie:
                      description: PCIe is what the path from the adapter to the processor
                        can carry, if the kernel shows it.
                      properties:
                        bitsPerSecond:
                          description: BitsPerSecond is that of the slowest link,
                            at the speed and width at which it came up.
                          format: int64
                          type: integer
                        maxBitsPerSecond:
                          description: MaxBitsPerSecond is the same with each link
                            at the best speed and width that both of its ends have.
                          format: int64
                          type: integer
                        sharedBitsPerSecond:
                          description: |-
                            SharedBitsPerSecond is this port's part while the node's other ports under test use the same links.
                            It is absent if they take nothing from it.
                          format: int64
                          type: integer
                      type: object
                    rail:
                      description: Rail is the port's rail. It is given only if the
                        test covers all of the node's rails.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    software:
                      description: Software is set for a port with no adapter behind
                        it, such as rxe or siw. Its link rate limits nothing.
                      type: boolean
                    state:
                      description: State is the link's state. It may be left out when
                        that is ACTIVE.
                      type: string
                    throttled:
                      description: Throttled is set if the runner was kept from the
                        processor for much of the run.
                      type: boolean
                    warnings:
                      description: |-
                        Warnings are the first three that the port had when the test began. They are given once for each of
                        its pairs, in the first result in which it is the client.
                      items:
                        description: PortWarning is something that will hold back
                          a port that works.
                        properties:
                          message:
                            description: Message gives the figures, and says what
                              to do.
                            type: string
                          reason:
                            description: |-
                              Reason is PCIeDowngraded, PCIeTooSlow, LowLinkRate, NoAddress, ZeroGUID or NoGPUDirect. A test's results can also have
                              OddMTU and OddFirmware.
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                stage:
                  description: 'Stage is where a failed run stopped: open, resolve,
                    connect, exchange, transfer or disconnect.'
                  type: string
                test:
                  description: Test is the test's name.
                  type: string
                traffic:
                  description: Traffic is the kind of load. Without it, a test named
                    bandwidth is LineRate, one named latency Small, and any other
                    Large.
                  enum:
                  - Small
                  - Large
                  - LineRate
                  type: string
                transport:
                  description: Transport is the protocol that carried the run.
                  enum:
                  - ib
                  - roce
                  - iwarp
                  - soft
                  type: string
              required:
              - client
              - outcome
              - server
              - test
              type: object
            type: array
            x-kubernetes-list-type: atomic
          round:
            description: Round is the round that the results come from, counting from
              1.
            format: int32
            maximum: 2147483647
            minimum: -2147483648
            type: integer
          slow:
            description: Slow lists results that were stored as Passed, and that the
              final diagnosis found Slow.
            items:
              description: SlowResult marks a stored result as Slow. That is known
                only once there are others to compare it with.
              properties:
                cause:
                  description: Cause is BelowLineRate or BelowPeers.
                  type: string
                index:
                  description: Index is the result's place in that report, from 0.
                  format: int32
                  minimum: 0
                  maximum: 2147483647
                  type: integer
                message:
                  description: Message gives the figures.
                  type: string
                report:
                  description: Report is the name of the DaplTestReport that holds
                    the result.
                  type: string
              required:
              - cause
              - index
              - message
              - report
              type: object
            type: array
            x-kubernetes-list-type: atomic
        type: object
    served: true
    storage: true
    subresources: {}
