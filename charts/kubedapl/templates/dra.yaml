{{- if .Values.dra.enabled }}
{{- if semverCompare "<1.34.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "dra.enabled needs Kubernetes 1.34 or later, and this is %s; use annotations, or give helm template --kube-version" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- if not .Values.devicePlugin.cdi }}
{{- fail "dra.enabled needs devicePlugin.cdi, since DRA has no other way to grant a device" }}
{{- end }}
{{- $exclusive := list }}
{{- range .Values.pools }}
{{- if eq (int (.shares | default 0)) 1 }}{{ $exclusive = append $exclusive .name }}{{ end }}
{{- end }}
{{- range .Values.dra.exclusivePools }}
{{- if not (has . $exclusive) }}
{{- fail (printf "dra.exclusivePools: %q is not a pool with shares: 1; remove it, since claims can use any shared pool" .) }}
{{- end }}
{{- end }}
{{- range $pool := include "kubedapl.pools" . | fromJsonArray }}
{{- range $all := ternary (list false) (list false true) (has $pool $exclusive) }}
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: {{ $pool }}{{ if $all }}-all{{ end }}.kubedapl.io
  labels: {{- include "kubedapl.labels" $ | nindent 4 }}
spec:
  selectors:
  - cel:
      expression: >-
        device.driver == 'kubedapl.io' && cel.bind(port, device.attributes['kubedapl.io'],
        port.pool == '{{ $pool }}' && {{ if not $all }}!{{ end }}port.all && port.healthy)
---
{{- end }}
{{- end }}
# The policy kubedapl-own-slices narrows the writes to the plugin's own node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubedapl-dra
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
rules:
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list, watch, create, update, delete]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubedapl-dra
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubedapl-dra}
subjects:
- {kind: ServiceAccount, name: kubedapl-device-plugin, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: kubedapl-own-slices
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [resourceslices], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
  - name: from-a-device-plugin
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:kubedapl-device-plugin'
  variables:
  # An update can change none of the fields that are checked.
  - name: spec
    expression: "(object == null ? oldObject : object).spec"
  validations:
  - expression: >-
      variables.spec.driver == 'kubedapl.io' && variables.spec.?nodeName.orValue('') == variables.spec.pool.name &&
      request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [variables.spec.pool.name]
    reason: Forbidden
    message: a device plugin may write only the kubedapl.io ResourceSlices of the node that it runs on
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: kubedapl-own-slices
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  policyName: kubedapl-own-slices
  validationActions: [Deny]
{{- end }}
