{{- /* What the schema cannot check is refused here, before a rollout restarts any plugin. */}}
{{- $names := list }}
{{- range .Values.pools }}
{{- if has .name $names }}
{{- fail (printf "pools: two are named %s; merge them or rename one" .name) }}
{{- end }}
{{- $names = append $names .name }}
{{- end }}
{{- $names = include "kubedapl.pools" . | fromJsonArray }}
{{- if and .Values.defaultPool (not (has .Values.defaultPool $names)) }}
{{- fail (printf "defaultPool %q is not one of: %s" .Values.defaultPool (join ", " $names)) }}
{{- end }}
{{- with .Values.sharedDevPlugin.config | trimPrefix "\ufeff" | trim }}
{{- with (fromJson .).Error }}
{{- fail (printf "sharedDevPlugin.config must be the text of a config.json: %s" .) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubedapl-device-plugin
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
data:
  config.json: {{ include "kubedapl.pluginConfig" . | quote }}
