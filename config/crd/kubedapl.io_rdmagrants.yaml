---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rdmagrants.kubedapl.io
spec:
  group: kubedapl.io
  names:
    kind: RDMAGrant
    listKind: RDMAGrantList
    plural: rdmagrants
    singular: rdmagrant
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .grant.pod
      name: Pod
      type: string
    - jsonPath: .grant.resource
      name: Resource
      type: string
    - jsonPath: .node
      name: Node
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RDMAGrant carries one grant ahead of its RDMANode. Writing that costs more with each grant that it lists, so
          on a node with many it is written seldom, and the device plugin creates one of these meanwhile. The pod owns it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          grant:
            description: Grant is the entry that the node's status.grants will have.
            properties:
              claim:
                description: Claim is the name of the ResourceClaim through which
                  the container holds the ports.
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
                description: PodUID tells the pod from an earlier or later one of
                  the same name. It is absent if the kubelet does not reveal it.
                type: string
              ports:
                description: Ports are the granted ports, healthy or not, in the order
                  of their rails.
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
          node:
            description: Node is the node that made the grant.
            type: string
        required:
        - grant
        - node
        type: object
    served: true
    storage: true
    subresources: {}
