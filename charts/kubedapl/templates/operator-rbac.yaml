apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubedapl-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubedapl-operator
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
rules:
# An RDMANode that a quarantine has kept after its Node is deleted when that ends.
- apiGroups: [kubedapl.io]
  resources: [rdmanodes]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [kubedapl.io]
  resources: [rdmanodes/status]
  verbs: [patch]
- apiGroups: [kubedapl.io]
  resources: [rdmapools]
  verbs: [list, watch, create, delete]
- apiGroups: [kubedapl.io]
  resources: [rdmapools/status]
  verbs: [update]
- apiGroups: [kubedapl.io]
  resources: [rdmagrants]
  verbs: [list, watch]
- apiGroups: [kubedapl.io]
  resources: [dapltests]
  verbs: [get, list, watch, create, delete]
- apiGroups: [kubedapl.io]
  resources: [dapltests/status, dapltests/finalizers, dapltestschedules/finalizers]
  verbs: [update]
- apiGroups: [kubedapl.io]
  resources: [dapltestschedules]
  verbs: [get, list, watch]
- apiGroups: [kubedapl.io]
  resources: [dapltestschedules/status]
  verbs: [patch]
- apiGroups: [kubedapl.io]
  resources: [dapltestreports]
  verbs: [get, list, create]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
# The admission policy kubedapl-nodes narrows this to our own condition and taints.
- apiGroups: [""]
  resources: [nodes, nodes/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, delete]
# Runners keep the pull secrets of their service account.
- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [default]
  verbs: [get]
# Without update or delete, the operator cannot harm a ConfigMap that exists.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# A runner proves which pod it is with a token.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [kubedapl, zzz-kubedapl]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubedapl-operator
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubedapl-operator}
subjects:
- {kind: ServiceAccount, name: kubedapl-operator, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubedapl-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [kubedapl-webhook-cert, kubedapl-runner-key]
  verbs: [get, update]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kubedapl-operator-key]
  verbs: [update]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [kubedapl-operator]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubedapl-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kubedapl-operator}
subjects:
- {kind: ServiceAccount, name: kubedapl-operator, namespace: {{ .Release.Namespace | quote }}}
