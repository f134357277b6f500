{{/* Names are fixed: a cluster has one kubedapl, as a kubelet has one plugin for each resource. */}}

{{- define "kubedapl.labels" -}}
app.kubernetes.io/name: kubedapl
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- range $key, $value := omit (.Values.commonLabels | default dict) "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/version" "app.kubernetes.io/managed-by" "app.kubernetes.io/component" }}
{{ $key | quote }}: {{ $value | quote }}
{{- end }}
{{- end }}

{{/* Takes the component's name. */}}
{{- define "kubedapl.selector" -}}
app.kubernetes.io/name: kubedapl
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "kubedapl.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes the root, the component's name and its values. The API server could not call a webhook inside a service mesh. */}}
{{- define "kubedapl.podLabels" -}}
{{- $root := index . 0 }}
{{- $mesh := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" "kuma.io/sidecar-injection" "disabled" }}
{{- merge (include "kubedapl.selector" (index . 1) | fromYaml) ((index . 2).podLabels | default dict) ($root.Values.commonLabels | default dict) $mesh | toJson }}
{{- end }}

{{/* Takes the component's values and its own annotations. */}}
{{- define "kubedapl.podAnnotations" -}}
{{ merge dict (index . 1) ((index . 0).podAnnotations | default dict) (dict "linkerd.io/inject" "disabled") | toJson }}
{{- end }}

{{/* Takes the component's values. */}}
{{- define "kubedapl.placement" -}}
priorityClassName: {{ .priorityClassName | default "" | quote }}
nodeSelector: {{ .nodeSelector | default dict | toJson }}
{{- if .hostNetwork }}
hostNetwork: true
{{- end }}
{{- end }}

{{/* The tolerations and affinity of the device plugin, and of the monitor, which needs it. */}}
{{- define "kubedapl.pluginNodes" -}}
tolerations: {{ .Values.devicePlugin.tolerations | default list | toJson }}
{{- with .Values.devicePlugin.affinity }}
affinity: {{ toJson . }}
{{- else }}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
      - matchExpressions:
        - {key: network.nvidia.com/operator.mofed.wait, operator: NotIn, values: ["true"]}
{{- end }}
{{- end }}

{{/*
The operator's tolerations and, if they open no node to it, the set of taints that most nodes have. To tolerate every
taint would put replicas on nodes that are cordoned or down. lookup finds no nodes under helm template.
*/}}
{{- define "kubedapl.operatorTolerations" -}}
{{- $given := .Values.operator.tolerations | default list }}
{{- /* Only the operator removes these. */}}
{{- range $value, $taint := dict "gate" "untested" "taint" "unhealthy" }}
  {{- if get $.Values.nodeHealth $value }}
    {{- $given = append $given (dict "key" (print "kubedapl.io/" $taint) "operator" "Exists" "effect" "NoSchedule") }}
  {{- end }}
{{- end }}
{{- $tolerated := list }}
{{- range $given }}{{ $tolerated = append $tolerated (.key | default "") }}{{ end }}
{{- $nodesWith := dict }}
{{- range (lookup "v1" "Node" "" "").items }}
  {{- $node := . }}
  {{- $selected := true }}
  {{- range $key, $value := $.Values.operator.nodeSelector }}
    {{- $selected = and $selected (eq (dig "metadata" "labels" $key "" $node) $value) }}
  {{- end }}
  {{- $needed := list }}
  {{- $usable := true }}
  {{- range dig "spec" "taints" list $node }}
    {{- if regexMatch `^node\.(cloudprovider\.)?kubernetes\.io/` .key }}
      {{- $usable = false }}
    {{- else if not (or (has .key $tolerated) (has "" $tolerated) (eq .effect "PreferNoSchedule")) }}
      {{- $needed = append $needed (dict "key" .key "operator" "Exists" "effect" .effect) }}
    {{- end }}
  {{- end }}
  {{- if and $selected (or $usable $needed) }}{{ $_ := set $nodesWith (toJson $needed) (get $nodesWith (toJson $needed) | add1) }}{{ end }}
{{- end }}
{{- $commonest := "[]" }}
{{- if not (hasKey $nodesWith "[]") }}
  {{- range $taints, $count := $nodesWith }}
    {{- if gt $count (get $nodesWith $commonest | int64) }}{{ $commonest = $taints }}{{ end }}
  {{- end }}
{{- end }}
{{- concat $given (fromJsonArray $commonest) | default list | toJson }}
{{- end }}

{{- define "kubedapl.webhookPort" -}}
{{- $port := int .Values.operator.ports.webhook }}
{{- if and .Values.operator.hostNetwork (eq $port 10250) }}9443{{ else }}{{ $port }}{{ end }}
{{- end }}

{{/* Not empty on OpenShift. */}}
{{- define "kubedapl.openShift" -}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}true{{ end }}
{{- end }}

{{- define "kubedapl.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{/* The names of the built-in and the configured pools, as JSON. */}}
{{- define "kubedapl.pools" -}}
{{- $names := list "ib" "roce" "iwarp" "soft" "ibaux" "roceaux" "iwarpaux" }}
{{- range .Values.pools }}{{ $names = append $names .name }}{{ end }}
{{- uniq $names | toJson }}
{{- end }}

{{- define "kubedapl.pluginConfig" -}}
{{ pick .Values "excludePorts" "pools" "sharedDevPlugin" (ternary "dra" "" .Values.dra.enabled) | toJson | replace "\ufeff" "" }}
{{- end }}
