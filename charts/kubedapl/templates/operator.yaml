apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubedapl-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {{- include "kubedapl.selector" "operator" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "kubedapl.selector" "operator" | nindent 8 }}
    spec:
      serviceAccountName: kubedapl-operator
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      {{- include "kubedapl.placement" .Values.operator | nindent 6 }}
      # So that it does not keep an autoscaler from removing an idle GPU node.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
              - {key: nvidia.com/gpu.present, operator: DoesNotExist}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "kubedapl.selector" "operator" | nindent 12 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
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
        - {{ .Values.runner | default dict | toJson | printf "--runner-defaults=%s" | quote }}
        - --quarantine-percent={{ .Values.quarantine.maxPercent }}
        {{- with .Values.defaultPool }}
        - --default-pool={{ . }}
        {{- end }}
        {{- range .Values.pools }}
        - --pool={{ .name }}={{ .shares | default 128 }}
        {{- end }}
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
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
        resources: {{ .Values.operator.resources | default dict | toJson }}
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
