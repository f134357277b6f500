{{- $operator := .Values.operator }}
{{- $runner := pick .Values.runner "tolerations" "resources" }}
{{- $_ := set $runner "imagePullSecrets" (concat (.Values.runner.imagePullSecrets | default list) (.Values.imagePullSecrets | default list)) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubedapl-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  replicas: {{ $operator.replicas }}
  selector:
    matchLabels: {{- include "kubedapl.selector" "operator" | nindent 6 }}
  {{- if $operator.updateStrategy }}
  strategy: {{ $operator.updateStrategy | toJson }}
  {{- else if $operator.hostNetwork }}
  # A further replica might find no node with its ports free.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- end }}
  template:
    metadata:
      labels: {{ include "kubedapl.podLabels" (list . "operator" $operator) }}
      annotations: {{ include "kubedapl.podAnnotations" (list $operator (dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "tmp")) }}
    spec:
      serviceAccountName: kubedapl-operator
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      {{- include "kubedapl.placement" $operator | nindent 6 }}
      tolerations: {{ include "kubedapl.operatorTolerations" . }}
      {{- if $operator.affinity }}
      affinity: {{ $operator.affinity | toJson }}
      {{- else }}
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
              - {key: nvidia.com/gpu.present, operator: DoesNotExist}
      {{- end }}
      # Only nodes that it may run on count, so a cluster of one node runs every replica.
      topologySpreadConstraints:
      {{- range $key, $otherwise := dict "kubernetes.io/hostname" "DoNotSchedule" "topology.kubernetes.io/zone" "ScheduleAnyway" }}
      - maxSkew: 1
        topologyKey: {{ $key }}
        whenUnsatisfiable: {{ $otherwise }}
        nodeTaintsPolicy: Honor
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels: {{- include "kubedapl.selector" "operator" | nindent 12 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: {{ include "kubedapl.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [dapl-operator]
        args:
        - --namespace={{ .Release.Namespace }}
        - --runner-image={{ include "kubedapl.image" . }}
        - --runner-image-pull-policy={{ .Values.image.pullPolicy }}
        - {{ $runner | toJson | printf "--runner-defaults=%s" | quote }}
        - --runner-port={{ .Values.runner.port }}
        - --webhook-port={{ include "kubedapl.webhookPort" . }}
        - --metrics-address=:{{ $operator.ports.metrics }}
        - --health-address=:{{ $operator.ports.health }}
        {{- if include "kubedapl.openShift" . }}
        - --assigned-uids
        {{- end }}
        - --quarantine-percent={{ .Values.quarantine.maxPercent }}
        {{- if .Values.monitor.enabled }}
        - --monitor
        - --monitor-topology-key={{ .Values.monitor.topologyKey }}
        {{- end }}
        {{- if .Values.nodeHealth.taint }}
        - --taint-unhealthy
        {{- end }}
        {{- if .Values.nodeHealth.gate }}
        - --gate-config-map=kubedapl-gate
        {{- end }}
        {{- with .Values.defaultPool }}
        - --default-pool={{ . }}
        {{- end }}
        {{- range .Values.pools }}
        - --pool={{ .name }}={{ .shares | default 128 }}
        {{- end }}
        {{- range $operator.extraArgs }}
        - {{ . | quote }}
        {{- end }}
        ports:
        - {name: webhook, containerPort: {{ include "kubedapl.webhookPort" . }}}
        - {name: metrics, containerPort: {{ $operator.ports.metrics }}}
        - {name: health, containerPort: {{ $operator.ports.health }}}
        # It serves the webhooks until the API server has stopped calling it.
        lifecycle:
          preStop: {sleep: {seconds: 10}}
        # A busy node must not cost the cluster its webhook, so the probes have long timeouts.
        startupProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 3
          timeoutSeconds: 10
          failureThreshold: 200
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 10
          failureThreshold: 6
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 30
          timeoutSeconds: 20
          failureThreshold: 6
        resources: {{ $operator.resources | default dict | toJson }}
        securityContext: {{- include "kubedapl.containerSecurity" . | nindent 10 }}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kubedapl-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "kubedapl.selector" "operator" | nindent 6 }}
{{- range list "kubedapl-webhook-cert" "kubedapl-runner-key" }}
---
# The operator fills this in. Making it here spares the operator the right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: {{ . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" $ | nindent 4 }}
{{- end }}
