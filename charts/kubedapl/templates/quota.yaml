# GKE admits pods of these classes outside kube-system only where a quota names them. This one limits nothing.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: kubedapl-critical-pods
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
