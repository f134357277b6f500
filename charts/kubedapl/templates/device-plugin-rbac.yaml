apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubedapl-device-plugin
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
---
# The admission policies kubedapl-own-node and kubedapl-own-grants narrow the writes to the plugin's own node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubedapl-device-plugin
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
rules:
- apiGroups: [kubedapl.io]
  resources: [rdmanodes]
  verbs: [list, watch, create]
- apiGroups: [kubedapl.io]
  resources: [rdmanodes/status]
  verbs: [patch]
- apiGroups: [kubedapl.io]
  resources: [rdmagrants]
  verbs: [create]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubedapl-device-plugin
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubedapl-device-plugin}
subjects:
- {kind: ServiceAccount, name: kubedapl-device-plugin, namespace: {{ .Release.Namespace | quote }}}
---
# The events of an object without a namespace, such as an RDMANode, are kept in namespace default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubedapl-device-plugin
  namespace: default
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubedapl-device-plugin
  namespace: default
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubedapl-device-plugin}
subjects:
- {kind: ServiceAccount, name: kubedapl-device-plugin, namespace: {{ .Release.Namespace | quote }}}
