apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-own-node
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [kubedapl.io], apiVersions: ["*"], resources: [rdmanodes, rdmanodes/status], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: from-a-device-plugin
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kubedapl-device-plugin'
  validations:
  # The API server takes the node's name from the pod that the token is bound to.
  - expression: >-
      request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
    reason: Forbidden
    message: a device plugin may write only the RDMANode of the node that it runs on
  - expression: "object.?spec == (oldObject == null ? optional.none() : oldObject.?spec)"
    reason: Forbidden
    message: a device plugin may not write spec
  {{- range list "lastTest" "pools" "monitor" "history" }}
  - expression: "object.?status.?{{ . }} == (oldObject == null ? optional.none() : oldObject.?status.?{{ . }})"
    reason: Forbidden
    message: a device plugin may not write status.{{ . }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-nodes
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes, nodes/status], operations: [UPDATE]}
  matchConditions:
  - name: from-the-operator
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kubedapl-operator'
  variables:
  - name: taints
    expression: "['kubedapl.io/unhealthy', 'kubedapl.io/untested']"
  - name: both
    expression: "[[dyn(object), dyn(oldObject)], [dyn(oldObject), dyn(object)]]"
  validations:
  {{- /* CEL cannot leave a key out of a map, so each is compared with the other's in turn. */}}
  {{- range $path, $ours := dict "metadata" "['annotations', 'managedFields', 'resourceVersion']" "metadata.?annotations" "['kubedapl.io/gated']" "spec" "['taints']" "status" "['conditions']" }}
  - expression: >-
      variables.both.all(nodes, nodes[0].?{{ $path }}.orValue({}).all(key, key in {{ $ours }} ||
      nodes[0].?{{ $path }}[?key] == nodes[1].?{{ $path }}[?key]))
    reason: Forbidden
    message: the operator may change only its own condition and taints of a Node
  {{- end }}
  - expression: >-
      object.?status.?conditions.orValue([]).filter(c, c.type != 'RDMAHealthy') ==
      oldObject.?status.?conditions.orValue([]).filter(c, c.type != 'RDMAHealthy') &&
      object.?spec.?taints.orValue([]).filter(t, !(t.key in variables.taints && t.effect == 'NoSchedule')) ==
      oldObject.?spec.?taints.orValue([]).filter(t, !(t.key in variables.taints && t.effect == 'NoSchedule'))
    reason: Forbidden
    message: the operator may change only its own condition and taints of a Node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-own-grants
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [kubedapl.io], apiVersions: ["*"], resources: [rdmagrants], operations: [CREATE]}
  matchConditions:
  - name: from-a-device-plugin
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kubedapl-device-plugin'
  validations:
  # The operator ignores a grant from any node but the pod's.
  - expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.node]
    reason: Forbidden
    message: a device plugin may create RDMAGrants only for the node that it runs on
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-probe
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
  - name: not-from-the-operator
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:kubedapl-operator'
  # Whoever may create pods in that namespace can act as the operator.
  - name: not-the-monitor
    expression: request.namespace != '{{ .Release.Namespace }}' || object.spec.?serviceAccountName.orValue('') != 'kubedapl-monitor'
  validations:
  # An extended resource cannot be requested without a limit.
  - expression: >-
      (object.spec.containers + object.spec.?initContainers.orValue([])).all(c,
      !dyn(c).?resources.?limits[?'kubedapl.io/probe'].hasValue())
    reason: Forbidden
    message: "kubedapl.io/probe is kept for the runners of a DaplTest; annotate the pod with kubedapl.io/rdma: all instead"
{{- /* Whoever may create pods beside the operator can act as it, so no policy need hold them back. */}}
{{- $trusted := printf "authorizer.group('').resource('pods').namespace('%s').check('create').allowed()" .Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-runner-code
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods, pods/ephemeralcontainers], operations: [UPDATE]}
  matchConditions:
  # By its resource, since a label can be removed.
  - name: holds-every-port
    expression: oldObject.spec.containers.exists(c, dyn(c).?resources.?limits[?'kubedapl.io/probe'].hasValue())
  - name: changes-the-code
    expression: >-
      object.spec.containers.map(c, c.image) != oldObject.spec.containers.map(c, c.image) ||
      object.spec.?initContainers.orValue([]).map(c, c.image) != oldObject.spec.?initContainers.orValue([]).map(c, c.image) ||
      size(object.spec.?ephemeralContainers.orValue([])) != size(oldObject.spec.?ephemeralContainers.orValue([]))
  validations:
  - expression: {{ $trusted }}
    reason: Forbidden
    message: this runner holds every port of its node, so to change its image or add a container takes the right to create pods in namespace {{ .Release.Namespace }}
---
# The operator builds runners from the plan in a test's first report, so even a namespace's owner must not write one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-results
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [kubedapl.io], apiVersions: ["*"], resources: [dapltestreports], operations: [CREATE, UPDATE]}
    - {apiGroups: [kubedapl.io], apiVersions: ["*"], resources: [dapltests/status, dapltestschedules/status], operations: [UPDATE]}
  matchConditions:
  # The garbage collector edits metadata, which leaves the generation alone.
  - name: writes-more-than-metadata
    expression: oldObject == null || request.?subResource.orValue('') == 'status' || object.metadata.generation != oldObject.metadata.generation
  validations:
  - expression: {{ $trusted }}
    reason: Forbidden
    message: only the operator writes reports, and the status of tests and schedules
---
# For an annotation that comes after our webhooks.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-annotations
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: asks-for-rdma
    expression: >-
      has(object.metadata.annotations) && 'kubedapl.io/rdma' in object.metadata.annotations &&
      !('kubernetes.io/config.mirror' in object.metadata.annotations)
  variables:
  - name: pool
    expression: object.metadata.annotations[?'kubedapl.io/pool'].orValue('').trim().lowerAscii()
  - name: amount
    expression: object.metadata.annotations['kubedapl.io/rdma'].trim().lowerAscii()
  validations:
  - expression: >-
      oldObject == null || ['kubedapl.io/rdma', 'kubedapl.io/pool'].all(key,
      object.metadata.annotations[?key] == oldObject.metadata.?annotations[?key])
    message: a pod gets its ports when it is created; put kubedapl.io/rdma and kubedapl.io/pool in its template, and create it again
  - expression: >-
      oldObject != null || object.spec.?volumes.orValue([]).exists(v, v.name == 'kubedapl-dat-conf') &&
      (variables.amount == 'external' || (object.spec.containers + object.spec.?initContainers.orValue([])).exists(c,
      dyn(c).?resources.?limits.orValue({}).exists(name,
      (name + '-').startsWith('kubedapl.io/' + (variables.pool == '' ? '' : variables.pool + '-')) &&
      (variables.amount == 'all' ? name.endsWith('-all') : name.contains('-') ? name.endsWith('-x' + string(int(variables.amount))) :
      int(dyn(c).resources.limits[name]) == int(variables.amount)))))
    message: >-
      another webhook set this pod's kubedapl.io annotations too late for it to get those ports; have it set them all at once,
      and give its configuration a name that sorts before zzz-kubedapl
{{- range list "kubedapl-annotations" "kubedapl-own-node" "kubedapl-own-grants" "kubedapl-nodes" "kubedapl-probe" "kubedapl-runner-code" "kubedapl-results" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
  labels: {{- include "kubedapl.labels" $ | nindent 4 }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
