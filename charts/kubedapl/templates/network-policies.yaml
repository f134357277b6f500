{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $calls := dict "protocol" "TCP" "port" (int .Values.runner.port) "endPort" (add .Values.runner.port 15) }}
{{- $apiServer := list }}
{{- range $policy.apiServerPorts }}{{ $apiServer = append $apiServer (dict "protocol" "TCP" "port" (int .)) }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kubedapl-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "kubedapl.selector" "operator" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  # No selector matches an API server, or a runner on the host's network.
  ingress:
  - ports: [{protocol: TCP, port: {{ include "kubedapl.webhookPort" . }}}]
  - ports: [{protocol: TCP, port: {{ .Values.operator.ports.metrics }}}]
    {{- with $policy.metricsFrom }}
    from: {{ toJson . }}
    {{- end }}
  egress:
  - ports: {{ append $apiServer $calls | toJson }}
  {{- if .Values.monitor.enabled }}
  - ports: [{protocol: TCP, port: {{ .Values.monitor.port }}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kubedapl-monitor
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  podSelector: &agents
    matchLabels: {{- include "kubedapl.selector" "monitor" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports: [{protocol: TCP, port: {{ .Values.monitor.port }}}]
  - from: [{podSelector: *agents}]
    # cm=socket listens 1000 above a qualifier.
    ports: &probes [{protocol: TCP, port: {{ add .Values.monitor.port 1001 }}, endPort: {{ add .Values.monitor.port 1064 }}}]
  egress:
  - to: [{podSelector: *agents}]
    ports: *probes
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kubedapl-device-plugin
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "kubedapl.selector" "device-plugin" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports: [{protocol: TCP, port: {{ .Values.devicePlugin.port }}}]
    {{- with $policy.metricsFrom }}
    from: {{ toJson . }}
    {{- end }}
  egress:
  - ports: {{ toJson $apiServer }}
{{- range prepend ($policy.testNamespaces | default list) .Release.Namespace | uniq }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kubedapl-runners
  namespace: {{ . | quote }}
  labels: {{- include "kubedapl.labels" $ | nindent 4 }}
spec:
  podSelector: &runners
    matchLabels: {kubedapl.io/role: runner}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports: [{{ toJson $calls }}]
    {{- if not $.Values.operator.hostNetwork }}
    from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
      podSelector:
        matchLabels: {{- include "kubedapl.selector" "operator" | nindent 10 }}
    {{- end }}
  - from: [{podSelector: *runners}]
    # Those of our dapltest, and of the stock one. cm=socket listens 1000 above each.
    ports: &tests [{protocol: TCP, port: 63001, endPort: 65500}, {protocol: TCP, port: 20000, endPort: 30000}]
  egress:
  - to: [{podSelector: *runners}]
    ports: *tests
{{- end }}
{{- end }}
