{{- if .Values.nodeHealth.gate }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubedapl-gate
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
data:
  purpose: Nodes that are newer than this ConfigMap must pass a test.
{{- end }}
