{{- define "kubedapl.podWebhook" }}
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 10
  clientConfig:
    service: {name: kubedapl-webhook, namespace: {{ .Release.Namespace | quote }}, path: /mutate-pod}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
  # The API server decides these itself, so an operator that is down blocks no other pod.
  matchConditions:
  - name: asks-for-rdma
    expression: has(object.metadata.annotations) && 'kubedapl.io/rdma' in object.metadata.annotations
  - name: not-a-mirror-pod
    expression: "!(has(object.metadata.annotations) && 'kubernetes.io/config.mirror' in object.metadata.annotations)"
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: kubedapl-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  selector: {{- include "kubedapl.selector" "operator" | nindent 4 }}
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
# The operator adds the caBundle to each configuration.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kubedapl
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
webhooks:
- name: pods.kubedapl.io
{{- include "kubedapl.podWebhook" . }}
- name: dapltests.kubedapl.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 20
  clientConfig:
    service: {name: kubedapl-webhook, namespace: {{ .Release.Namespace | quote }}, path: /mutate-dapltest}
  rules:
  - {apiGroups: [kubedapl.io], apiVersions: [v1alpha1], resources: [dapltests], operations: [CREATE], scope: Namespaced}
- name: dapltestschedules.kubedapl.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 20
  clientConfig:
    service: {name: kubedapl-webhook, namespace: {{ .Release.Namespace | quote }}, path: /mutate-dapltestschedule}
  rules:
  - {apiGroups: [kubedapl.io], apiVersions: [v1alpha1], resources: [dapltestschedules], operations: [CREATE, UPDATE], scope: Namespaced}
  matchConditions:
  - name: writes-the-spec
    expression: oldObject == null || object.spec != oldObject.spec
---
# Mutating webhooks run in order of name. The first comes before those that count a pod's resources or add
# containers. This one is for a pod that such a webhook has annotated since.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zzz-kubedapl
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
webhooks:
- name: late-pods.kubedapl.io
{{- include "kubedapl.podWebhook" . }}
  - name: has-no-dat-conf
    expression: "!has(object.spec.volumes) || !object.spec.volumes.exists(v, v.name == 'kubedapl-dat-conf')"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kubedapl
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
webhooks:
- name: dapltests.kubedapl.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 20
  clientConfig:
    service: {name: kubedapl-webhook, namespace: {{ .Release.Namespace | quote }}, path: /validate-dapltest}
  rules:
  - {apiGroups: [kubedapl.io], apiVersions: [v1alpha1], resources: [dapltests], operations: [CREATE], scope: Namespaced}
- name: dapltestschedules.kubedapl.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 20
  clientConfig:
    service: {name: kubedapl-webhook, namespace: {{ .Release.Namespace | quote }}, path: /validate-dapltestschedule}
  rules:
  - {apiGroups: [kubedapl.io], apiVersions: [v1alpha1], resources: [dapltestschedules], operations: [CREATE, UPDATE], scope: Namespaced}
  matchConditions:
  - name: writes-the-spec
    expression: oldObject == null || object.spec != oldObject.spec
- name: runners.kubedapl.io
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 20
  clientConfig:
    service: {name: kubedapl-webhook, namespace: {{ .Release.Namespace | quote }}, path: /validate-exec}
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods/exec], operations: [CONNECT], scope: Namespaced}
  # The request has no labels to select by. This keeps every other exec independent of the operator.
  matchConditions:
  - name: named-like-a-runner
    expression: request.name.matches('-[0-9a-f]{8}-[0-9a-f]{12}$')
