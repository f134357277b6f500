{{- /* lookup finds nothing under helm template, whose output would otherwise run this pod before the webhook is up. */}}
{{- if lookup "v1" "Namespace" "" "default" }}
# To pass, this needs the webhook, a device plugin's grant, the operator's dat.conf and a working data path.
apiVersion: v1
kind: Pod
metadata:
  name: kubedapl-self-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "kubedapl.labels" . | nindent 4 }}
    app.kubernetes.io/component: self-test
    sidecar.istio.io/inject: "false"
  annotations:
    linkerd.io/inject: disabled
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    kubedapl.io/rdma: "1"
    kubedapl.io/pool: soft
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 300
  automountServiceAccountToken: false
  imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
  # The scheduler finds a node whose plugin offers the resource, and those are often tainted.
  tolerations: {{ .Values.devicePlugin.tolerations | default list | toJson }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: dapltest
    image: {{ include "kubedapl.image" . | quote }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    command: [dapltest, self]
    args: {{ splitList " " "-D dapl0 -T T -V -i 20 client SR 1024 server RW 65536 client RR 65536 server SR 256" | toJson }}
    resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: 1, memory: 256Mi}}
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext: {{- include "kubedapl.containerSecurity" . | nindent 6 }}
{{- end }}
