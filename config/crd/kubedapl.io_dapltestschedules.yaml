---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dapltestschedules.kubedapl.io
spec:
  group: kubedapl.io
  names:
    categories:
    - kubedapl
    kind: DaplTestSchedule
    listKind: DaplTestScheduleList
    plural: dapltestschedules
    singular: dapltestschedule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .spec.timeZone
      name: Timezone
      type: string
    - jsonPath: .spec.suspend
      name: Suspend
      type: boolean
    - jsonPath: .status.active[0].name
      name: Active
      type: string
    - jsonPath: .status.lastSuccessfulTime
      name: Last passed
      type: date
    - jsonPath: .status.lastFailureTime
      name: Last failed
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DaplTestSchedule creates DaplTests at set times, as a CronJob
          creates Jobs.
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
            description: Spec says when to run which test. A change applies to the
              tests that are created after it.
            properties:
              concurrencyPolicy:
                default: Allow
                description: |-
                  ConcurrencyPolicy says what to do when a test is due and an earlier one has not ended: Allow
                  creates it, unless 10 have not ended; Forbid waits; Replace deletes the earlier one.
                enum:
                - Allow
                - Forbid
                - Replace
                type: string
              failedJobsHistoryLimit:
                default: 1
                description: FailedJobsHistoryLimit is the number of Failed and Incomplete
                  tests to keep.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              jobTemplate:
                default:
                  spec:
                    busyNodes: Test
                    network: Auto
                    onFault: Report
                    provider: go
                    rails: Same
                description: JobTemplate is the DaplTest to create. The default is
                  one with no spec.
                properties:
                  metadata:
                    description: Metadata is added to each test.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are the tests' annotations.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are the tests' labels.
                        type: object
                    type: object
                  spec:
                    default:
                      busyNodes: Test
                      network: Auto
                      onFault: Report
                      provider: go
                      rails: Same
                    description: Spec is each test's spec.
                    properties:
                      activeDeadlineSeconds:
                        description: |-
                          ActiveDeadlineSeconds bounds the test from its start. Time in the queue does not count.
                          The default is an hour more than duration.
                        format: int32
                        minimum: 1
                        maximum: 2147483647
                        type: integer
                      busyNodes:
                        default: Test
                        description: |-
                          BusyNodes says whether to Test or Skip a node on which other pods hold ports of the pool.
                          With Test, a port that is carrying traffic gets only the light tests.
                        enum:
                        - Test
                        - Skip
                        type: string
                      duration:
                        description: Duration repeats the plan for at least that long,
                          for burn-in.
                        format: duration
                        pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(s|m|h)){1,3}$
                        type: string
                        x-kubernetes-validations:
                        - message: must be between 1s and 720h
                          rule: self >= duration('1s') && self <= duration('720h')
                      network:
                        default: Auto
                        description: |-
                          Network is the runners' network. Auto means Pod for soft, for InfiniBand and with
                          runner.interfaces, and otherwise Host.
                        enum:
                        - Auto
                        - Pod
                        - Host
                        type: string
                      nodeNames:
                        description: NodeNames lists nodes to test, cordoned or not,
                          against healthy partners. The test passes only if each of
                          them does.
                        items:
                          maxLength: 253
                          minLength: 1
                          type: string
                        maxItems: 1024
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      nodeSelector:
                        description: NodeSelector chooses the nodes to test. The default
                          is every node that has a port in the pool.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      onFault:
                        default: Report
                        description: |-
                          OnFault is Report, or Quarantine to also keep a port with a confirmed fault from new pods.
                          Quarantine is accepted only in the operator's namespace. Any later test there that the port passes releases it.
                        enum:
                        - Report
                        - Quarantine
                        type: string
                      pairs:
                        description: Pairs lists what to pair, in place of peers and
                          the selectors.
                        items:
                          description: Pair is two ends that test each other. It has
                            the form of a result's ends, and runs in both directions.
                          properties:
                            client:
                              description: Client is one end.
                              properties:
                                device:
                                  description: Device narrows the end to one RDMA
                                    device.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                                node:
                                  description: Node is the node's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                port:
                                  description: Port narrows it to one port of that
                                    device.
                                  format: int32
                                  minimum: 1
                                  maximum: 2147483647
                                  type: integer
                                slot:
                                  description: Slot narrows it to the port in that
                                    slot, whatever device and port say.
                                  maxLength: 128
                                  type: string
                              required:
                              - node
                              type: object
                              x-kubernetes-validations:
                              - message: a port needs its device
                                rule: '!has(self.port) || has(self.device)'
                            server:
                              description: Server is the other.
                              properties:
                                device:
                                  description: Device narrows the end to one RDMA
                                    device.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                                node:
                                  description: Node is the node's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                port:
                                  description: Port narrows it to one port of that
                                    device.
                                  format: int32
                                  minimum: 1
                                  maximum: 2147483647
                                  type: integer
                                slot:
                                  description: Slot narrows it to the port in that
                                    slot, whatever device and port say.
                                  maxLength: 128
                                  type: string
                              required:
                              - node
                              type: object
                              x-kubernetes-validations:
                              - message: a port needs its device
                                rule: '!has(self.port) || has(self.device)'
                          required:
                          - client
                          - server
                          type: object
                        maxItems: 1024
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      peerSelector:
                        description: |-
                          PeerSelector chooses the nodes that partners come from. The default is the nodes under test, or
                          all other nodes with nodeNames or when nodeSelector leaves only one.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      peers:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Peers is the number of partners for each port,
                          or "all". The default is 3.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a number from 1 to 100000, or all
                          rule: 'type(self) == int ? self >= 1 && self <= 100000 :
                            self == ''all'''
                      pool:
                        description: Pool is the pool whose ports are tested. The
                          default is the one that a pod gets.
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: must be the name of a pool, such as ib, roce, iwarp
                            or soft; kubectl get rdmanodes lists them
                          rule: self.matches('^[a-z][a-z0-9]*$') && self != 'probe'
                      provider:
                        default: go
                        description: Provider is go for kubedapl's own dapltest, or
                          cma or scm for the stock one on that stock provider.
                        enum:
                        - go
                        - cma
                        - scm
                        type: string
                      rails:
                        default: Same
                        description: Rails is Same to give each port partners on its
                          own rail, or Cross for partners on other rails.
                        enum:
                        - Same
                        - Cross
                        type: string
                      recordVerdicts:
                        description: |-
                          RecordVerdicts says whether the test writes each node's verdict to its RDMANode. Admission sets it: to
                          true if it is absent and the author may create pods in the operator's namespace, and to false if they may not.
                        type: boolean
                      runner:
                        description: Runner adjusts the pods that run the tests.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are added to the pods.
                            type: object
                          image:
                            description: Image replaces the operator's own image,
                              and needs none of its programs if every test's tool
                              is perftest.
                            maxLength: 512
                            type: string
                          imagePullSecrets:
                            description: ImagePullSecrets name Secrets in the test's
                              namespace, beside the chart's runner.imagePullSecrets.
                            items:
                              description: |-
                                LocalObjectReference contains enough information to let you locate the
                                referenced object inside the same namespace.
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                            x-kubernetes-list-type: atomic
                          interfaces:
                            description: Interfaces names the pod's own network interface
                              (as Multus adds them) for each rail, from rail 0.
                            items:
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]{0,14}$
                              type: string
                            maxItems: 64
                            type: array
                            x-kubernetes-list-type: atomic
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are added to the pods.
                            type: object
                          priorityClassName:
                            description: PriorityClassName is the pods' priority class.
                            type: string
                          resources:
                            description: |-
                              Resources are the container's requests and limits. A resource named here replaces the chart's
                              runner.resources for it. The operator adds the ports, and requests for CPU and memory if there are none.
                            properties:
                              claims:
                                description: |-
                                  Claims lists the names of resources, defined in spec.resourceClaims,
                                  that are used by this container.

                                  This field depends on the
                                  DynamicResourceAllocation feature gate.

                                  This field is immutable. It can only be set for containers.
                                items:
                                  description: ResourceClaim references one entry
                                    in PodSpec.ResourceClaims.
                                  properties:
                                    name:
                                      description: |-
                                        Name must match the name of one entry in pod.spec.resourceClaims of
                                        the Pod where this field is used. It makes that resource available
                                        inside a container.
                                      type: string
                                    request:
                                      description: |-
                                        Request is the name chosen for a request in the referenced claim.
                                        If empty, everything from the claim is made available, otherwise
                                        only the result of this request.
                                      type: string
                                  required:
                                  - name
                                  type: object
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                              limits:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Limits describes the maximum amount of compute resources allowed.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                              requests:
                                additionalProperties:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  x-kubernetes-int-or-string: true
                                description: |-
                                  Requests describes the minimum amount of compute resources required.
                                  If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                  otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                  More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                                type: object
                            type: object
                          tolerations:
                            description: Tolerations let runners onto nodes that are
                              cordoned, under pressure or being removed. Workload
                              taints need none.
                            items:
                              description: |-
                                The pod this Toleration is attached to tolerates any taint that matches
                                the triple <key,value,effect> using the matching operator <operator>.
                              properties:
                                effect:
                                  description: |-
                                    Effect indicates the taint effect to match. Empty means match all taint effects.
                                    When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                                  type: string
                                key:
                                  description: |-
                                    Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                    If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                                  type: string
                                operator:
                                  description: |-
                                    Operator represents a key's relationship to the value.
                                    Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                    Exists is equivalent to wildcard for value, so that a pod can
                                    tolerate all taints of a particular category.
                                    Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                                  type: string
                                tolerationSeconds:
                                  description: |-
                                    TolerationSeconds represents the period of time the toleration (which must be
                                    of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                    it is not set, which means tolerate the taint forever (do not evict). Zero and
                                    negative values will be treated as 0 (evict immediately) by the system.
                                  format: int64
                                  type: integer
                                value:
                                  description: |-
                                    Value is the taint value the toleration matches to.
                                    If the operator is Exists, the value should be empty, otherwise just a regular string.
                                  type: string
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      suite:
                        description: Suite names a ready-made list of tests. With
                          neither suite nor tests, quick runs.
                        enum:
                        - quick
                        - regress
                        - bandwidth
                        - latency
                        - connections
                        type: string
                      tests:
                        description: Tests lists what to run between each pair, in
                          both directions.
                        items:
                          description: Test is one command line of a tool.
                          properties:
                            args:
                              description: |-
                                Args are dapltest's for -T T or -T P, as in "-T P -i 100 RR 4096 2", or a program of perftest with its own, as in "ib_write_bw -q 4 -D 4".
                                The operator chooses the server, the adapter and the port.
                              maxLength: 4096
                              minLength: 1
                              type: string
                            expect:
                              description: Expect sets the figures below which a run
                                is Slow.
                              properties:
                                maxLatency:
                                  description: MaxLatency is the greatest median latency,
                                    as in 10us.
                                  format: duration
                                  pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ns|us|µs|ms|s|m)){1,3}$
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be above zero and below 1h
                                    rule: self > duration('0s') && self < duration('1h')
                                minBitsPerSecond:
                                  allOf:
                                  - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                  - pattern: ^[0-9]{1,15}([.][0-9]{1,3}[kMGT]|[kMGT]|[KMGT]i)?$
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: MinBitsPerSecond is the least bandwidth,
                                    as in 90G.
                                  maxLength: 20
                                  x-kubernetes-int-or-string: true
                                minLinkPercent:
                                  description: MinLinkPercent is the least bandwidth,
                                    as a share of the slower port's link rate.
                                  format: int32
                                  maximum: 800
                                  minimum: 1
                                  type: integer
                              type: object
                            name:
                              description: Name identifies the test in results.
                              maxLength: 63
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                              type: string
                            timeout:
                              description: |-
                                Timeout bounds one run of the test, in one direction between one pair. The default is 5m,
                                plus --warmup and --duration. One that is given must be longer than those two together.
                              format: duration
                              pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$
                              type: string
                              x-kubernetes-validations:
                              - message: must be between 1s and 24h
                                rule: self >= duration('1s') && self <= duration('24h')
                            tool:
                              description: Tool is dapltest, which is the default,
                                or perftest.
                              enum:
                              - dapltest
                              - perftest
                              type: string
                          required:
                          - args
                          - name
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      topologyKey:
                        description: |-
                          TopologyKey is a node label whose values are groups, such as leaf switches. Partners come from
                          other groups where they can, and a group that is cut off is named.
                        maxLength: 317
                        type: string
                      ttlSecondsAfterFinished:
                        description: TTLSecondsAfterFinished deletes the test and
                          its reports that long after it ends.
                        format: int32
                        minimum: 0
                        maximum: 2147483647
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: give either suite or tests, not both
                      rule: '!(has(self.suite) && has(self.tests))'
                    - message: pairs names the nodes and their partners; leave out
                        peers, nodeSelector and peerSelector
                      rule: '!has(self.pairs) || !(has(self.peers) || has(self.nodeSelector)
                        || has(self.peerSelector))'
                    - message: nodeNames names the nodes to test; leave out nodeSelector
                        and pairs
                      rule: '!has(self.nodeNames) || !(has(self.pairs) || has(self.nodeSelector))'
                    - message: stock dapltest cannot open pool soft; use provider
                        go or a hardware pool
                      rule: '!has(self.pool) || self.pool != ''soft'' || self.provider
                        == ''go'''
                    - message: pool soft has one rail; use rails Same
                      rule: '!has(self.pool) || self.pool != ''soft'' || self.rails
                        == ''Same'''
                    - message: runner.interfaces are interfaces of the pod's own network;
                        use network Auto or Pod
                      rule: self.network != 'Host' || !has(self.runner) || !has(self.runner.interfaces)
                    - message: activeDeadlineSeconds would cut duration short; raise
                        it or leave it out
                      rule: '!has(self.duration) || !has(self.activeDeadlineSeconds)
                        || self.duration.getSeconds() < self.activeDeadlineSeconds'
                type: object
              schedule:
                description: |-
                  Schedule gives minute, hour, day of month, month and day of week, as in "0 3 * * *", or is a
                  macro such as @hourly.
                maxLength: 512
                minLength: 1
                type: string
              startingDeadlineSeconds:
                description: StartingDeadlineSeconds is how late a test may be created.
                  Without it there is no limit.
                format: int32
                minimum: 10
                maximum: 2147483647
                type: integer
              successfulJobsHistoryLimit:
                default: 3
                description: SuccessfulJobsHistoryLimit is the number of Passed tests
                  to keep.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
              suspend:
                default: false
                description: Suspend keeps further tests from being created. One that
                  exists runs on.
                type: boolean
              timeZone:
                default: UTC
                description: TimeZone is the zone of the schedule, by its name in
                  the tz database, as in Europe/Berlin.
                maxLength: 64
                type: string
            required:
            - schedule
            type: object
          status:
            description: Status outlasts the tests that it tells of.
            properties:
              active:
                description: Active lists the tests that have not ended, oldest first.
                items:
                  description: ObjectReference contains enough information to let
                    you inspect or modify the referred object.
                  properties:
                    apiVersion:
                      description: API version of the referent.
                      type: string
                    fieldPath:
                      description: |-
                        If referring to a piece of an object instead of an entire object, this string
                        should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                        For example, if the object reference is to a container within a pod, this would take on a value like:
                        "spec.containers{name}" (where "name" refers to the name of the container that triggered
                        the event) or if no container name is specified "spec.containers[2]" (container with
                        index 2 in this pod). This syntax is chosen only to have some well-defined way of
                        referencing a part of an object.
                      type: string
                    kind:
                      description: |-
                        Kind of the referent.
                        More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                      type: string
                    name:
                      description: |-
                        Name of the referent.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                    namespace:
                      description: |-
                        Namespace of the referent.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                      type: string
                    resourceVersion:
                      description: |-
                        Specific resourceVersion to which this reference is made, if any.
                        More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                      type: string
                    uid:
                      description: |-
                        UID of the referent.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
                x-kubernetes-list-type: atomic
              lastFailureTime:
                description: LastFailureTime is when a test last ended as Failed or
                  Incomplete, or was replaced.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
              lastScheduleTime:
                description: LastScheduleTime is when the latest test that was created
                  was due.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
              lastSuccessfulTime:
                description: LastSuccessfulTime is when a test last ended as Passed.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name of a DaplTestSchedule begins the names of its tests, so
            it may have at most 52 characters
          rule: size(self.metadata.name) <= 52
    served: true
    storage: true
    subresources:
      status: {}
