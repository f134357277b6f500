{{- if include "kubedapl.openShift" . }}
# For the device plugin alone. The operator gets none: an SCC that a pod's creator may use admits the pod, so every tenant's runners would have it.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: kubedapl-device-plugin
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: {{ .Values.devicePlugin.hostNetwork | default false }}
allowHostPID: false
allowHostPorts: {{ .Values.devicePlugin.hostNetwork | default false }}
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
requiredDropCapabilities: [ALL]
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, hostPath, projected]
users: ["system:serviceaccount:{{ .Release.Namespace }}:kubedapl-device-plugin"]
{{- end }}
