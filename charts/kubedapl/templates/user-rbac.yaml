apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubedapl-view
  labels:
    {{- include "kubedapl.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [kubedapl.io]
  resources: [rdmanodes, rdmapools, rdmagrants, dapltests, dapltestschedules, dapltestreports]
  verbs: [get, list, watch]
---
# Reports are evidence, so only the operator writes them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubedapl-edit
  labels:
    {{- include "kubedapl.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [kubedapl.io]
  resources: [dapltests, dapltestschedules]
  verbs: [create, update, patch, delete, deletecollection]
---
# The webhook asks for this across the cluster, so it takes a ClusterRoleBinding. A role with resourceNames allows single pools.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubedapl-hardware-tester
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
rules:
- apiGroups: [kubedapl.io]
  resources: [pools]
  verbs: [test]
