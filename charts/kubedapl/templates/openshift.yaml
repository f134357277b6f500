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
{{- if and .Values.monitor.enabled .Values.monitor.hostNetwork }}
---
# Beyond restricted-v2, the monitor needs only the host's network.
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: kubedapl-monitor
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
allowHostDirVolumePlugin: false
allowHostIPC: false
allowHostNetwork: true
allowHostPID: false
allowHostPorts: true
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: true
requiredDropCapabilities: [ALL]
runAsUser: {type: MustRunAsRange}
seLinuxContext: {type: MustRunAs}
fsGroup: {type: MustRunAs}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [projected]
users: ["system:serviceaccount:{{ .Release.Namespace }}:kubedapl-monitor"]
{{- end }}
{{- end }}
