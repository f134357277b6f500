---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rdmapools.kubedapl.io
spec:
  group: kubedapl.io
  names:
    categories:
    - kubedapl
    kind: RDMAPool
    listKind: RDMAPoolList
    plural: rdmapools
    singular: rdmapool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ports
      name: Ports
      type: integer
    - jsonPath: .status.probedPorts
      name: Probed
      type: integer
    - jsonPath: .status.probes
      name: Probes
      type: integer
    - jsonPath: .status.lost
      name: Lost
      type: integer
    - jsonPath: .status.heartbeatTime
      name: Heartbeat
      type: date
    - jsonPath: .status.faults[0].summary
      name: Fault
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RDMAPool shows what the monitor sees of one pool as a whole. It is named as the pool, and the operator
          keeps it while the monitor is on. The faults of single ports are in their RDMANodes.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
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
          status:
            description: Status is as of its heartbeat.
            properties:
              faults:
                description: Faults are the open ones, up to 20, that are not one
                  port's. No action is taken on them.
                items:
                  description: Fault is a finding of the monitor's that is still open.
                    Its figures are those that opened it.
                  properties:
                    advice:
                      description: Advice is the next step.
                      type: string
                    cause:
                      description: Cause says in one word what lies behind the finding,
                        as in PacketLoss or Memlock, if the evidence shows it.
                      type: string
                    confirmed:
                      description: Confirmed is set once retests, or the port's own
                        link state, have borne the finding out.
                      type: boolean
                    device:
                      description: Device is the device at fault, if there is just
                        one.
                      type: string
                    evidence:
                      description: Evidence says how that is known.
                      type: string
                    group:
                      description: Group is the topology value of the nodes that a
                        Partition cuts off.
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
                      description: Node is the node at fault, if there is just one.
                        For a PathFault it is one end.
                      type: string
                    nodes:
                      description: Nodes holds the first 20 nodes of a finding about
                        several.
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
                          description: Port is the port's number on the device, from
                            1.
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
                    since:
                      description: Since is when it was opened.
                      pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                      format: date-time
                      type: string
                    slot:
                      description: Slot identifies that port in its node, whatever
                        its device is called later.
                      type: string
                    summary:
                      description: Summary says what is wrong.
                      type: string
                  required:
                  - kind
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              heartbeatTime:
                description: HeartbeatTime is renewed every minute. After three minutes,
                  nothing that the monitor has written is current.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
              lost:
                description: Lost counts those of them that were not answered in time.
                format: int64
                type: integer
              ports:
                description: Ports counts the pool's ports.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              probedPorts:
                description: ProbedPorts counts those that have had probes.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              probes:
                description: Probes counts the probes between ports that have no fault
                  of their own.
                format: int64
                type: integer
              roundTripNanoseconds:
                description: RoundTripNanoseconds is that of the median port.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
