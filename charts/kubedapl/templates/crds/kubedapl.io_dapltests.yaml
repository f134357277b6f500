---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    controller-gen.kubebuilder.io/version: v0.23.0
  name: dapltests.kubedapl.io
spec:
  group: kubedapl.io
  names:
    categories:
    - kubedapl
    kind: DaplTest
    listKind: DaplTestList
    plural: dapltests
    singular: dapltest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.pool
      name: Pool
      type: string
    - jsonPath: .status.planned
      name: Planned
      type: integer
    - jsonPath: .status.passed
      name: Passed
      type: integer
    - jsonPath: .status.slow
      name: Slow
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .status.bandwidth
      name: Bandwidth
      type: string
    - jsonPath: .status.latency
      name: Latency
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.summary
      name: Summary
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: DaplTest runs tests between the RDMA ports of a pool, once, and
          keeps every result.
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
            default:
              busyNodes: Test
              network: Auto
              onFault: Report
              provider: go
              rails: Same
            description: Spec says what to test. Only its ttlSecondsAfterFinished
              can be changed.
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
                description: Duration repeats the plan for at least that long, for
                  burn-in.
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
                description: NodeNames lists nodes to test, cordoned or not, against
                  healthy partners. The test passes only if each of them does.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 1024
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              nodeSelector:
                description: NodeSelector chooses the nodes to test. The default is
                  every node that has a port in the pool.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
                description: Pairs lists what to pair, in place of peers and the selectors.
                items:
                  description: Pair is two ends that test each other. It has the form
                    of a result's ends, and runs in both directions.
                  properties:
                    client:
                      description: Client is one end.
                      properties:
                        device:
                          description: Device narrows the end to one RDMA device.
                          maxLength: 64
                          minLength: 1
                          type: string
                        node:
                          description: Node is the node's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        port:
                          description: Port narrows it to one port of that device.
                          format: int32
                          minimum: 1
                          maximum: 2147483647
                          type: integer
                        slot:
                          description: Slot narrows it to the port in that slot, whatever
                            device and port say.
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
                          description: Device narrows the end to one RDMA device.
                          maxLength: 64
                          minLength: 1
                          type: string
                        node:
                          description: Node is the node's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        port:
                          description: Port narrows it to one port of that device.
                          format: int32
                          minimum: 1
                          maximum: 2147483647
                          type: integer
                        slot:
                          description: Slot narrows it to the port in that slot, whatever
                            device and port say.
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
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
                description: Peers is the number of partners for each port, or "all".
                  The default is 3.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1 to 100000, or all
                  rule: 'type(self) == int ? self >= 1 && self <= 100000 : self ==
                    ''all'''
              pool:
                description: Pool is the pool whose ports are tested. The default
                  is the one that a pod gets.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: must be the name of a pool, such as ib, roce, iwarp or
                    soft; kubectl get rdmanodes lists them
                  rule: self.matches('^[a-z][a-z0-9]*$') && self != 'probe'
              provider:
                default: go
                description: Provider is go for kubedapl's own dapltest, or cma or
                  scm for the stock one on that stock provider.
                enum:
                - go
                - cma
                - scm
                type: string
              rails:
                default: Same
                description: Rails is Same to give each port partners on its own rail,
                  or Cross for partners on other rails.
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
                    description: Image replaces the operator's own image, and needs
                      none of its programs if every test's tool is perftest.
                    maxLength: 512
                    type: string
                  imagePullSecrets:
                    description: ImagePullSecrets name Secrets in the test's namespace,
                      beside the chart's runner.imagePullSecrets.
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
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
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
                    description: Tolerations let runners onto nodes that are cordoned,
                      under pressure or being removed. Workload taints need none.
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
                description: Suite names a ready-made list of tests. With neither
                  suite nor tests, quick runs.
                enum:
                - quick
                - regress
                - bandwidth
                - latency
                - connections
                type: string
              tests:
                description: Tests lists what to run between each pair, in both directions.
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
                      description: Expect sets the figures below which a run is Slow.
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
                          description: MinBitsPerSecond is the least bandwidth, as
                            in 90G.
                          maxLength: 20
                          x-kubernetes-int-or-string: true
                        minLinkPercent:
                          description: MinLinkPercent is the least bandwidth, as a
                            share of the slower port's link rate.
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
                      description: Tool is dapltest, which is the default, or perftest.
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
                description: TTLSecondsAfterFinished deletes the test and its reports
                  that long after it ends.
                format: int32
                minimum: 0
                maximum: 2147483647
                type: integer
            type: object
            x-kubernetes-validations:
            - message: give either suite or tests, not both
              rule: '!(has(self.suite) && has(self.tests))'
            - message: pairs names the nodes and their partners; leave out peers,
                nodeSelector and peerSelector
              rule: '!has(self.pairs) || !(has(self.peers) || has(self.nodeSelector)
                || has(self.peerSelector))'
            - message: nodeNames names the nodes to test; leave out nodeSelector and
                pairs
              rule: '!has(self.nodeNames) || !(has(self.pairs) || has(self.nodeSelector))'
            - message: stock dapltest cannot open pool soft; use provider go or a
                hardware pool
              rule: '!has(self.pool) || self.pool != ''soft'' || self.provider ==
                ''go'''
            - message: pool soft has one rail; use rails Same
              rule: '!has(self.pool) || self.pool != ''soft'' || self.rails == ''Same'''
            - message: runner.interfaces are interfaces of the pod's own network;
                use network Auto or Pod
              rule: self.network != 'Host' || !has(self.runner) || !has(self.runner.interfaces)
            - message: activeDeadlineSeconds would cut duration short; raise it or
                leave it out
              rule: '!has(self.duration) || !has(self.activeDeadlineSeconds) || self.duration.getSeconds()
                < self.activeDeadlineSeconds'
            - fieldPath: .activeDeadlineSeconds
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.activeDeadlineSeconds) ? has(oldSelf.activeDeadlineSeconds)
                && self.activeDeadlineSeconds == oldSelf.activeDeadlineSeconds : !has(oldSelf.activeDeadlineSeconds)'
            - fieldPath: .busyNodes
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.busyNodes) ? has(oldSelf.busyNodes) && self.busyNodes
                == oldSelf.busyNodes : !has(oldSelf.busyNodes)'
            - fieldPath: .duration
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.duration) ? has(oldSelf.duration) && self.duration ==
                oldSelf.duration : !has(oldSelf.duration)'
            - fieldPath: .network
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.network) ? has(oldSelf.network) && self.network == oldSelf.network
                : !has(oldSelf.network)'
            - fieldPath: .nodeNames
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.nodeNames) ? has(oldSelf.nodeNames) && self.nodeNames
                == oldSelf.nodeNames : !has(oldSelf.nodeNames)'
            - fieldPath: .nodeSelector
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.nodeSelector) ? has(oldSelf.nodeSelector) && self.nodeSelector
                == oldSelf.nodeSelector : !has(oldSelf.nodeSelector)'
            - fieldPath: .onFault
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.onFault) ? has(oldSelf.onFault) && self.onFault == oldSelf.onFault
                : !has(oldSelf.onFault)'
            - fieldPath: .pairs
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.pairs) ? has(oldSelf.pairs) && self.pairs == oldSelf.pairs
                : !has(oldSelf.pairs)'
            - fieldPath: .peerSelector
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.peerSelector) ? has(oldSelf.peerSelector) && self.peerSelector
                == oldSelf.peerSelector : !has(oldSelf.peerSelector)'
            - fieldPath: .peers
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.peers) ? has(oldSelf.peers) && self.peers == oldSelf.peers
                : !has(oldSelf.peers)'
            - fieldPath: .pool
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.pool) ? has(oldSelf.pool) && self.pool == oldSelf.pool
                : !has(oldSelf.pool)'
            - fieldPath: .provider
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.provider) ? has(oldSelf.provider) && self.provider ==
                oldSelf.provider : !has(oldSelf.provider)'
            - fieldPath: .rails
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.rails) ? has(oldSelf.rails) && self.rails == oldSelf.rails
                : !has(oldSelf.rails)'
            - fieldPath: .recordVerdicts
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.recordVerdicts) ? has(oldSelf.recordVerdicts) && self.recordVerdicts
                == oldSelf.recordVerdicts : !has(oldSelf.recordVerdicts)'
            - fieldPath: .runner
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.runner) ? has(oldSelf.runner) && self.runner == oldSelf.runner
                : !has(oldSelf.runner)'
            - fieldPath: .suite
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.suite) ? has(oldSelf.suite) && self.suite == oldSelf.suite
                : !has(oldSelf.suite)'
            - fieldPath: .tests
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.tests) ? has(oldSelf.tests) && self.tests == oldSelf.tests
                : !has(oldSelf.tests)'
            - fieldPath: .topologyKey
              message: only ttlSecondsAfterFinished can be changed; delete the test
                and create it again
              rule: 'has(self.topologyKey) ? has(oldSelf.topologyKey) && self.topologyKey
                == oldSelf.topologyKey : !has(oldSelf.topologyKey)'
          status:
            default:
              observedGeneration: -1
            description: Status is the test's progress and verdict.
            properties:
              attempts:
                description: Attempts counts the rounds begun. A round is begun again
                  after a change of operator, or for a runner that was replaced.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              bandwidth:
                description: Bandwidth is the highest of the tests' median bandwidths,
                  for reading.
                type: string
              completionTime:
                description: CompletionTime is when the test ended.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
              conditions:
                description: Conditions are Reconciling until the test ends; then
                  Complete, Passed and Failed, and Stalled unless it passed.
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
              failed:
                description: Failed counts the runs that ended in an error.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              failures:
                description: Failures holds the first 20 results that are Failed or
                  Slow.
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
                      description: Client is the port that connected and drove the
                        test.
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
                    clientPort:
                      description: ClientPort describes the client's port during the
                        run.
                      properties:
                        busy:
                          description: Busy is set if the port was carrying other
                            traffic, so that the run's speed says nothing about it.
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
                          description: Model identifies the kind of adapter, as by
                            its board ID.
                          type: string
                        partner:
                          description: Partner is set if the port's node is not under
                            test, and took part only as a partner.
                          type: boolean
                        pcie:
                          description: PCIe is what the path from the adapter to the
                            processor can carry, if the kernel shows it.
                          properties:
                            bitsPerSecond:
                              description: BitsPerSecond is that of the slowest link,
                                at the speed and width at which it came up.
                              format: int64
                              type: integer
                            maxBitsPerSecond:
                              description: MaxBitsPerSecond is the same with each
                                link at the best speed and width that both of its
                                ends have.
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
                          description: Rail is the port's rail. It is given only if
                            the test covers all of the node's rails.
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        software:
                          description: Software is set for a port with no adapter
                            behind it, such as rxe or siw. Its link rate limits nothing.
                          type: boolean
                        state:
                          description: State is the link's state. It may be left out
                            when that is ACTIVE.
                          type: string
                        throttled:
                          description: Throttled is set if the runner was kept from
                            the processor for much of the run.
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
                      description: ExpectedBitsPerSecond is the least bandwidth that
                        the test's expect allows. It replaces the usual share of line
                        rate.
                      format: int64
                      type: integer
                    latencyNanoseconds:
                      description: LatencyNanoseconds times one operation from post
                        to completion (-T P), or one iteration (-T T).
                      properties:
                        max:
                          description: Max is the slowest operation.
                          format: int64
                          type: integer
                        p50:
                          description: P50 is the median. Stock dapltest and a timed
                            perftest report only a mean, which takes its place.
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
                      description: MedianBitsPerSecond is the median bandwidth of
                        this run and its repeats.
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
                    serverPort:
                      description: ServerPort describes the server's port during the
                        run.
                      properties:
                        busy:
                          description: Busy is set if the port was carrying other
                            traffic, so that the run's speed says nothing about it.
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
                          description: Model identifies the kind of adapter, as by
                            its board ID.
                          type: string
                        partner:
                          description: Partner is set if the port's node is not under
                            test, and took part only as a partner.
                          type: boolean
                        pcie:
                          description: PCIe is what the path from the adapter to the
                            processor can carry, if the kernel shows it.
                          properties:
                            bitsPerSecond:
                              description: BitsPerSecond is that of the slowest link,
                                at the speed and width at which it came up.
                              format: int64
                              type: integer
                            maxBitsPerSecond:
                              description: MaxBitsPerSecond is the same with each
                                link at the best speed and width that both of its
                                ends have.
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
                          description: Rail is the port's rail. It is given only if
                            the test covers all of the node's rails.
                          format: int32
                          maximum: 2147483647
                          minimum: -2147483648
                          type: integer
                        software:
                          description: Software is set for a port with no adapter
                            behind it, such as rxe or siw. Its link rate limits nothing.
                          type: boolean
                        state:
                          description: State is the link's state. It may be left out
                            when that is ACTIVE.
                          type: string
                        throttled:
                          description: Throttled is set if the runner was kept from
                            the processor for much of the run.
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
                      description: Traffic is the kind of load. Without it, a test
                        named bandwidth is LineRate, one named latency Small, and
                        any other Large.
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
              findingCount:
                description: FindingCount counts all findings.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              findings:
                description: Findings holds the 20 most severe things that are wrong,
                  once the test has ended. Its reports hold the rest.
                items:
                  description: Finding names one thing that is wrong, and what to
                    do about it.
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
                    slot:
                      description: Slot identifies that port in its node, whatever
                        its device is called later.
                      type: string
                    summary:
                      description: Summary says what is wrong.
                      type: string
                  required:
                  - kind
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              latency:
                description: Latency is the lowest of the tests' median latencies,
                  for reading.
                type: string
              notRun:
                description: NotRun counts the runs that were planned but did not
                  take place.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              notTested:
                description: NotTested holds the first 50 chosen nodes that were left
                  out, wholly or in part.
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
              notTestedCount:
                description: NotTestedCount counts all such nodes.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that the operator
                  has seen, or -1 before it has seen any.
                format: int64
                type: integer
              passed:
                description: Passed counts the runs that succeeded and met their expectations.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              phase:
                description: Phase is where the test stands.
                enum:
                - Queued
                - Running
                - Passed
                - Failed
                - Incomplete
                type: string
              planned:
                description: |-
                  Planned is the number of results in the plan: one for each pair, direction and test. With a
                  duration it grows as the plan is repeated.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              pool:
                description: Pool is the pool under test.
                type: string
              quarantined:
                description: Quarantined holds the first 50 ports that the test has
                  kept from new pods.
                items:
                  description: PortRef names a port anywhere in the cluster.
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
                type: array
                x-kubernetes-list-type: atomic
              retests:
                description: Retests is the number of results that extra rounds added
                  to locate faults. The other counts leave them out.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              slow:
                description: Slow counts the runs that succeeded but missed an expectation.
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              startTime:
                description: StartTime is when the test left the queue.
                pattern: ^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$
                format: date-time
                type: string
              summary:
                description: Summary gives the progress or the verdict in one sentence.
                type: string
              tests:
                description: Tests holds the figures of each test.
                items:
                  description: TestFigures sums up one test over all pairs.
                  properties:
                    bitsPerSecond:
                      description: BitsPerSecond is the spread of the runs' bandwidths.
                      properties:
                        max:
                          description: Max is the highest value.
                          format: int64
                          type: integer
                        median:
                          description: Median is the middle value, or the lower of
                            the middle two.
                          format: int64
                          type: integer
                        min:
                          description: Min is the lowest value.
                          format: int64
                          type: integer
                      required:
                      - max
                      - median
                      - min
                      type: object
                    failed:
                      description: Failed counts the runs that ended in an error.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    latencyNanoseconds:
                      description: LatencyNanoseconds is the spread of the runs' median
                        latencies.
                      properties:
                        max:
                          description: Max is the highest value.
                          format: int64
                          type: integer
                        median:
                          description: Median is the middle value, or the lower of
                            the middle two.
                          format: int64
                          type: integer
                        min:
                          description: Min is the lowest value.
                          format: int64
                          type: integer
                      required:
                      - max
                      - median
                      - min
                      type: object
                    name:
                      description: Name is the test's name.
                      type: string
                    notRun:
                      description: NotRun counts the runs that were planned but did
                        not take place.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    passed:
                      description: Passed counts the runs that succeeded and met their
                        expectations.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                    slow:
                      description: Slow counts the runs that succeeded but missed
                        an expectation.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
        x-kubernetes-validations:
        - message: the name of a DaplTest becomes a label, so it may have at most
            63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
