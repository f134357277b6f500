{{- if .Values.monitor.enabled }}
{{- $monitor := deepCopy .Values.monitor }}
{{- $_ := set $monitor "nodeSelector" (merge dict ($monitor.nodeSelector | default dict) (.Values.devicePlugin.nodeSelector | default dict)) }}
{{- $_ := set $monitor "podLabels" (merge (dict "kubedapl.io/role" "monitor") ($monitor.podLabels | default dict)) }}
{{- $resources := $monitor.resources | default dict }}
{{- $_ := set $resources "limits" (merge (dict "kubedapl.io/probe" 1) ($resources.limits | default dict)) }}
# It has no rights. Its token only shows the operator which pod an agent is.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubedapl-monitor
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
# The operator fills this in.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kubedapl-operator-key
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kubedapl-monitor
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "kubedapl.selector" "monitor" | nindent 6 }}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
  template:
    metadata:
      labels: {{ include "kubedapl.podLabels" (list . "monitor" $monitor) }}
      annotations: {{ include "kubedapl.podAnnotations" (list $monitor dict) }}
    spec:
      serviceAccountName: kubedapl-monitor
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      {{- include "kubedapl.placement" $monitor | nindent 6 }}
      {{- include "kubedapl.pluginNodes" . | nindent 6 }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: monitor
        image: {{ include "kubedapl.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [dapltest, monitor]
        args:
        - --address=$(POD_IP)
        - --port={{ $monitor.port }}
        - --operator-key-file=/run/kubedapl-monitor/key
        - --token-file=/run/kubedapl-monitor/token
        env:
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        # The runtime would otherwise keep threads and memory for each of a large node's processors.
        - {name: GOMAXPROCS, value: "1"}
        ports:
        - {name: monitor, containerPort: {{ $monitor.port }}}
        startupProbe:
          tcpSocket: {port: monitor}
          periodSeconds: 1
          failureThreshold: 300
        resources: {{ toJson $resources }}
        securityContext: {{- include "kubedapl.containerSecurity" . | nindent 10 }}
        volumeMounts:
        - {name: credentials, mountPath: /run/kubedapl-monitor, readOnly: true}
      volumes:
      - name: credentials
        projected:
          sources:
          - serviceAccountToken: {audience: kubedapl.io/runner, path: token}
          - configMap: {name: kubedapl-operator-key, items: [{key: key, path: key}]}
{{- end }}
