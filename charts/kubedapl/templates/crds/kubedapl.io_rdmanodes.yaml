---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rdmanodes.kubedapl.io
spec:
  group: kubedapl.io
  names:
    categories:
    - kubedapl
    kind: RDMANode
    listKind: RDMANodeList
    plural: rdmanodes
    singular: rdmanode
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.summary
      name: Healthy
      type: string
    - jsonPath: .status.heartbeatTime
      name: Heartbeat
      type: date
    - jsonPath: .status.lastTest.phase
      name: Last test
      type: string
    - jsonPath: .status.lastTest.time
      name: Tested
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RDMANode shows one node's RDMA ports and the containers that hold them.
          It is named as its Node, and is deleted with it unless a person or a test has put a port in quarantine.
          That node's device plugin creates it and writes its status.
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
          spec:
            description: Spec is what administrators and the operator have decided
              about the node.
            properties:
              expectedPorts:
                description: |-
                  ExpectedPorts are those that most similar nodes have and this one does not show. The operator keeps the list
                  current, and the node gives each a missing rail unless it has been asked to forget it.
                items:
                  description: ExpectedPort describes a port as similar nodes have
                    it.
                  properties:
                    device:
                      description: Device is the RDMA device's name on one of those
                        nodes.
                      type: string
                    model:
                      description: Model identifies the kind of adapter.
                      type: string
                    pool:
                      description: Pool is where its rail is.
                      type: string
                    port:
                      description: Port is the port's number on the device.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    slot:
                      description: Slot is as in status.ports.
                      type: string
                    transport:
                      description: Transport is the protocol that the port speaks.
                      enum:
                      - ib
                      - roce
                      - iwarp
                      - soft
                      type: string
                  required:
                  - device
                  - model
                  - pool
                  - port
                  - slot
                  - transport
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              forget:
                description: 'Forget asks the node to erase its record of some ports:
                  a missing one gives up its rail, and one that flapped starts afresh.'
                items:
                  description: ForgetRequest asks a node to erase its record of one
                    port.
                  properties:
                    slot:
                      description: Slot is the port's, as in status.ports.
                      maxLength: 128
                      minLength: 1
                      type: string
                    time:
                      description: Time tells this request from earlier ones. The
                        node carries out each once.
                      pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                      format: date-time
                      type: string
                  required:
                  - slot
                  - time
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - slot
                x-kubernetes-list-type: map
              quarantine:
                description: Quarantine lists the ports that are kept from new pods.
                  Pods that hold one keep it, and tests still use it.
                items:
                  description: QuarantinedPort is a port that is kept from new pods.
                  properties:
                    device:
                      description: Device is the RDMA device's name when the entry
                        was made, as in status.ports.
                      maxLength: 64
                      minLength: 1
                      type: string
                    monitor:
                      description: Monitor says that the entry is for a fault that
                        the monitor has confirmed, and lasts as long as that does.
                      type: boolean
                    port:
                      description: Port is the port's number on the device.
                      format: int32
                      minimum: 1
                      maximum: 2147483647
                      type: integer
                    reason:
                      description: Reason says what is wrong with the port.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    slot:
                      default: ""
                      description: Slot decides which port is meant, whatever its
                        device is called later. If it is empty, the operator fills
                        it in.
                      maxLength: 128
                      type: string
                    test:
                      description: Test is the DaplTest that made this entry, as NAMESPACE/NAME.
                        A person leaves it out, and then no test removes the entry.
                      maxLength: 317
                      type: string
                  required:
                  - device
                  - port
                  - reason
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - device
                - port
                - slot
                x-kubernetes-list-type: map
              tainted:
                description: Tainted has the operator keep the taint kubedapl.io/unhealthy
                  on the Node. Only the operator writes it.
                type: boolean
              unusedSlots:
                description: UnusedSlots are those that have never been up on any
                  similar node. The operator keeps the list current.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            description: Status is what the device plugin last saw, and what tests
              and the monitor have found.
            properties:
              conditions:
                description: Conditions are SharedNamespaces, MemlockLifted and SelectorsMatch.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              grants:
                description: Grants lists the containers that hold ports. With more
                  than eight, it may be up to a minute behind.
                items:
                  description: Grant records the ports that the kubelet gave one container
                    through one resource or claim.
                  properties:
                    claim:
                      description: Claim is the name of the ResourceClaim through
                        which the container holds the ports.
                      type: string
                    container:
                      description: Container is the container's name.
                      type: string
                    namespace:
                      description: Namespace is the pod's namespace.
                      type: string
                    pod:
                      description: Pod is the pod's name.
                      type: string
                    podUID:
                      description: PodUID tells the pod from an earlier or later one
                        of the same name. It is absent if the kubelet does not reveal
                        it.
                      type: string
                    ports:
                      description: Ports are the granted ports, healthy or not, in
                        the order of their rails.
                      items:
                        description: PortRef names a port anywhere in the cluster.
                        properties:
                          device:
                            description: Device is the RDMA device's name on that
                              node.
                            type: string
                          node:
                            description: Node is the name of the port's node.
                            type: string
                          port:
                            description: Port is the port's number on the device,
                              from 1.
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
                      type: array
                      x-kubernetes-list-type: atomic
                    resource:
                      description: Resource is the extended resource that the container
                        asked for or, with a claim, the driver's name.
                      type: string
                  required:
                  - container
                  - namespace
                  - pod
                  - resource
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              grantsTime:
                description: GrantsTime is when the kubelet last confirmed the grants,
                  as of the latest heartbeat.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
              heartbeatTime:
                description: |-
                  HeartbeatTime is when the device plugin last confirmed the ports, which it does every minute.
                  After five minutes they are stale: nothing is known of their health.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
              history:
                description: History holds each port's latest faults, and its bandwidth
                  over time. Only the operator writes it.
                items:
                  description: PortHistory is what tests and the monitor have found
                    of one port. Both lists have the oldest first.
                  properties:
                    bandwidth:
                      description: 'Bandwidth holds up to eight measurements: the
                        first, the last, and some between, more of them recent.'
                      items:
                        description: Bandwidth is the most that a port reached in
                          one DaplTest, in runs that were sized to fill its link.
                        properties:
                          bitsPerSecond:
                            description: BitsPerSecond is the payload's bandwidth.
                            format: int64
                            type: integer
                          time:
                            description: Time is when the test ended.
                            pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                            format: date-time
                            type: string
                        required:
                        - bitsPerSecond
                        - time
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    faults:
                      description: Faults holds the last six.
                      items:
                        description: PastFault is one entry of a port's history.
                        properties:
                          end:
                            description: End is when it was found to be over.
                            pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                            format: date-time
                            type: string
                          start:
                            description: Start is when the fault was found.
                            pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                            format: date-time
                            type: string
                          summary:
                            description: Summary says what was wrong.
                            type: string
                          test:
                            description: Test is the DaplTest that found it, as NAMESPACE/NAME.
                              It is absent for the monitor.
                            type: string
                        required:
                        - start
                        - summary
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    slot:
                      description: Slot is as in status.ports.
                      type: string
                  required:
                  - slot
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              lastTest:
                description: LastTest is the worst verdict in pools, and of equal
                  ones the latest. Only the operator writes it.
                properties:
                  confirmed:
                    description: Confirmed is set if the finding behind a failure
                      is confirmed.
                    type: boolean
                  followsFullPass:
                    description: FollowsFullPass marks a partial pass that has only
                      other passes between it and a full one, which therefore still
                      holds.
                    type: boolean
                  name:
                    description: Name is the test's name.
                    type: string
                  namespace:
                    description: Namespace is the test's namespace.
                    type: string
                  partial:
                    description: Partial marks a pass that left out some of the node's
                      ports, or their line rate.
                    type: boolean
                  phase:
                    description: 'Phase is the verdict on this node: Passed, Failed
                      or Incomplete.'
                    enum:
                    - Queued
                    - Running
                    - Passed
                    - Failed
                    - Incomplete
                    type: string
                  pool:
                    description: Pool is the pool that was tested.
                    type: string
                  slots:
                    description: Slots are those of the ports that failed. A failure
                      may name none, as when the node lacks a port.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  summary:
                    description: Summary gives the verdict in one sentence.
                    type: string
                  time:
                    description: Time is when the test ended.
                    pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                    format: date-time
                    type: string
                required:
                - name
                - namespace
                - phase
                - time
                type: object
              monitor:
                description: Monitor holds what the monitor has found of each port.
                  Only the operator writes it, and only when that changes.
                items:
                  description: MonitoredPort is the monitor's view of one port.
                  properties:
                    fault:
                      description: Fault is that of a Faulty port.
                      properties:
                        advice:
                          description: Advice is the next step.
                          type: string
                        cause:
                          description: Cause says in one word what lies behind the
                            finding, as in PacketLoss or Memlock, if the evidence
                            shows it.
                          type: string
                        confirmed:
                          description: Confirmed is set once retests, or the port's
                            own link state, have borne the finding out.
                          type: boolean
                        device:
                          description: Device is the device at fault, if there is
                            just one.
                          type: string
                        evidence:
                          description: Evidence says how that is known.
                          type: string
                        group:
                          description: Group is the topology value of the nodes that
                            a Partition cuts off.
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
                          description: Node is the node at fault, if there is just
                            one. For a PathFault it is one end.
                          type: string
                        nodes:
                          description: Nodes holds the first 20 nodes of a finding
                            about several.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        peer:
                          description: Peer is the other end of a PathFault.
                          properties:
                            device:
                              description: Device is the RDMA device's name on that
                                node.
                              type: string
                            node:
                              description: Node is the name of the port's node.
                              type: string
                            port:
                              description: Port is the port's number on the device,
                                from 1.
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
                    message:
                      description: Message explains the states Affected and Unknown.
                      type: string
                    slot:
                      description: Slot is as in status.ports.
                      type: string
                    state:
                      description: State is Healthy, Faulty, Affected by a wider fault,
                        or Unknown.
                      enum:
                      - Healthy
                      - Faulty
                      - Affected
                      - Unknown
                      type: string
                  required:
                  - slot
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              pools:
                description: |-
                  Pools holds the node's latest verdict in each pool. Only the operator writes it. A Failed verdict
                  stays until a test passes all of the node's ports in that pool, at line rate if they are hardware.
                items:
                  description: LastTest is how one node fared in a DaplTest.
                  properties:
                    confirmed:
                      description: Confirmed is set if the finding behind a failure
                        is confirmed.
                      type: boolean
                    followsFullPass:
                      description: FollowsFullPass marks a partial pass that has only
                        other passes between it and a full one, which therefore still
                        holds.
                      type: boolean
                    name:
                      description: Name is the test's name.
                      type: string
                    namespace:
                      description: Namespace is the test's namespace.
                      type: string
                    partial:
                      description: Partial marks a pass that left out some of the
                        node's ports, or their line rate.
                      type: boolean
                    phase:
                      description: 'Phase is the verdict on this node: Passed, Failed
                        or Incomplete.'
                      enum:
                      - Queued
                      - Running
                      - Passed
                      - Failed
                      - Incomplete
                      type: string
                    pool:
                      description: Pool is the pool that was tested.
                      type: string
                    slots:
                      description: Slots are those of the ports that failed. A failure
                        may name none, as when the node lacks a port.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    summary:
                      description: Summary gives the verdict in one sentence.
                      type: string
                    time:
                      description: Time is when the test ended.
                      pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                      format: date-time
                      type: string
                  required:
                  - name
                  - namespace
                  - phase
                  - time
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              ports:
                description: Ports lists every port that is in a pool, healthy or
                  not. The last is the port of pool soft.
                items:
                  description: Port is one port of one RDMA device.
                  properties:
                    addresses:
                      description: Addresses are the first IP addresses of that interface
                        and of those on top of it, without link-local ones.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    bitsPerSecond:
                      description: BitsPerSecond is the link's rate. It is absent
                        when the link is down or does not report one.
                      format: int64
                      type: integer
                    claimsOnly:
                      description: ClaimsOnly says that the pool is exclusive and
                        given to DRA, so that no annotated pod gets the port.
                      type: boolean
                    device:
                      description: |-
                        Device is the RDMA device's name on its node, such as mlx5_0. It may change at any reboot.
                        A missing port has its last name, with a suffix if another device has taken that.
                      type: string
                    drops:
                      description: Drops are the last times, up to 12, at which the
                        link went down. The next one removes those over a day old.
                      items:
                        pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                        format: date-time
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    exclusive:
                      description: Exclusive says that the pool gives the port to
                        one container at a time.
                      type: boolean
                    firmware:
                      description: Firmware is the adapter's firmware version.
                      type: string
                    formerSlot:
                      description: FormerSlot is where the same adapter was before
                        its PCI address changed, while no other port is there.
                      type: string
                    healthy:
                      description: Healthy says whether new pods may be given the
                        port.
                      type: boolean
                    minPorts:
                      description: MinPorts is how many healthy ports the node needs
                        in order to grant the whole pool. If absent, it needs all.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    model:
                      description: Model identifies the kind of adapter by its board
                        ID, or else by its PCI IDs.
                      type: string
                    mtu:
                      description: MTU is that interface's, in bytes.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    netdev:
                      description: Netdev is the port's network interface in the host's
                        namespace.
                      type: string
                    neverUp:
                      description: NeverUp says that the link is down, and that the
                        node has no record of its ever being up.
                      type: boolean
                    numaNode:
                      description: NUMANode is the NUMA node nearest to the adapter,
                        if the kernel knows it.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    params:
                      description: Params are the pool's additions to the port's dat.conf
                        entries, as in "tos=106".
                      type: string
                    pcie:
                      description: PCIe is the slowest link between the adapter and
                        the processor, if the kernel shows it.
                      properties:
                        generation:
                          description: 'Generation gives the speed: 3 for 8 GT/s,
                            4 for 16 GT/s, 5 for 32 GT/s.'
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        width:
                          description: Width is the number of lanes.
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                      required:
                      - generation
                      - width
                      type: object
                    pool:
                      description: Pool is the pool that the port belongs to.
                      type: string
                    port:
                      description: Port is the port's number on the device, from 1.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    rail:
                      description: Rail is the port's index in its pool, in PCI order,
                        counting dead and missing ports.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    reason:
                      description: Reason says why the port is not healthy, and what
                        to do.
                      type: string
                    slot:
                      description: 'Slot identifies the port in its node: the adapter''s
                        PCI address or, if it has none, its transport and GUID, and
                        the port''s number.'
                      type: string
                    software:
                      description: Software says that no adapter is behind the device,
                        as with rxe and siw.
                      type: boolean
                    state:
                      description: State is the kernel's link state (DOWN, INIT, ARMED,
                        ACTIVE or ACTIVE_DEFER), UNKNOWN or MISSING.
                      type: string
                    transport:
                      description: Transport is the protocol that the port speaks.
                      enum:
                      - ib
                      - roce
                      - iwarp
                      - soft
                      type: string
                    unused:
                      description: Unused says that the same holds on every similar
                        node, so that the port has no cable on purpose.
                      type: boolean
                    uplink:
                      description: Uplink is the PCI address of the adapter or PCIe
                        switch that hangs on the root port. Ports with the same one
                        share bandwidth.
                      type: string
                    warnings:
                      description: Warnings name what will hold the port back. They
                        do not keep it from pods.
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
                  required:
                  - device
                  - healthy
                  - pool
                  - port
                  - rail
                  - state
                  - transport
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              skipped:
                description: Skipped lists the devices that are in no pool.
                items:
                  description: SkippedDevice is an RDMA device, or some of its ports,
                    that is in no pool.
                  properties:
                    device:
                      description: Device is the RDMA device's name.
                      type: string
                    reason:
                      description: Reason says why it is not offered to pods.
                      type: string
                  required:
                  - device
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              summary:
                description: Summary counts the healthy ports and all but the unused
                  ones of each pool, as in "ib 7/8, soft 1/1".
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
