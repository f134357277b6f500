{{- $plugin := .Values.devicePlugin }}
{{- $dra := .Values.dra.enabled }}
{{- $registry := printf "%s/plugins_registry" $plugin.kubeletDir | clean | quote }}
{{- $driverDir := printf "%s/plugins/kubedapl.io" $plugin.kubeletDir | clean | quote }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kubedapl-device-plugin
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "kubedapl.selector" "device-plugin" | nindent 6 }}
  {{- if $plugin.updateStrategy }}
  updateStrategy: {{ $plugin.updateStrategy | toJson }}
  {{- else if $plugin.hostNetwork }}
  # Two plugins cannot have one host port.
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}
  {{- else }}
  # A new plugin stands by beside the old one, as the kubelet fails the pods that arrive while it has neither.
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 10%, maxUnavailable: 0}}
  {{- end }}
  template:
    metadata:
      labels: {{ include "kubedapl.podLabels" (list . "device-plugin" $plugin) }}
      # The plugin reads its configuration once.
      annotations: {{ include "kubedapl.podAnnotations" (list $plugin (dict "checksum/config" (include "kubedapl.pluginConfig" . | sha256sum))) }}
    spec:
      serviceAccountName: kubedapl-device-plugin
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      {{- include "kubedapl.placement" $plugin | nindent 6 }}
      {{- include "kubedapl.pluginNodes" . | nindent 6 }}
      securityContext:
        # The kubelet's sockets belong to root, and under SELinux to the host.
        runAsUser: 0
        seLinuxOptions: {type: spc_t}
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: device-plugin
        image: {{ include "kubedapl.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [dapl-device-plugin{{ if $dra }}-dra{{ end }}]
        args:
        - --node-name=$(NODE_NAME)
        - --root=/host
        - --config=/etc/kubedapl/config.json
        - --health-address=:{{ $plugin.port }}
        {{- if $plugin.nri }}
        - --nri-socket=/host/nri/nri.sock
        {{- end }}
        {{- if $plugin.cdi }}
        - --cdi-dir=/host/cdi
        {{- end }}
        {{- if $dra }}
        - {{ print "--dra-dir=" $plugin.kubeletDir | quote }}
        {{- end }}
        {{- range $plugin.extraArgs }}
        - {{ . | quote }}
        {{- end }}
        env:
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        ports:
        - {name: health, containerPort: {{ $plugin.port }}}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 10
          failureThreshold: 6
        resources: {{ $plugin.resources | default dict | toJson }}
        securityContext: {{- include "kubedapl.containerSecurity" . | nindent 10 }}
        volumeMounts:
        - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
        - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true, recursiveReadOnly: IfPossible}
        - {name: sys, mountPath: /host/sys, readOnly: true, recursiveReadOnly: IfPossible}
        - {name: dev, mountPath: /host/dev, readOnly: true, recursiveReadOnly: IfPossible}
        - {name: routes, mountPath: /host/proc/net, readOnly: true}
        - {name: history, mountPath: /host/var/lib/kubedapl}
        - {name: config, mountPath: /etc/kubedapl, readOnly: true}
        {{- if $plugin.nri }}
        - {name: nri, mountPath: /host/nri, readOnly: true, recursiveReadOnly: IfPossible}
        {{- end }}
        {{- if $plugin.cdi }}
        - {name: cdi, mountPath: /host/cdi}
        {{- end }}
        {{- if $dra }}
        # The kubelet and the runtime are given paths in these.
        - {name: dra-registry, mountPath: {{ $registry }}}
        - {name: dra, mountPath: {{ $driverDir }}}
        {{- end }}
      volumes:
      {{- if $dra }}
      - name: dra-registry
        hostPath: {path: {{ $registry }}, type: Directory}
      - name: dra
        hostPath: {path: {{ $driverDir }}, type: DirectoryOrCreate}
      {{- end }}
      - name: config
        configMap: {name: kubedapl-device-plugin}
      # Folders, and made if missing: the plugin starts without NRI, and finds a socket that is made later or again.
      {{- if $plugin.nri }}
      - name: nri
        hostPath: {path: /var/run/nri, type: DirectoryOrCreate}
      {{- end }}
      {{- if $plugin.cdi }}
      - name: cdi
        hostPath: {path: {{ $plugin.cdiDir | quote }}, type: DirectoryOrCreate}
      {{- end }}
      # The kubelet keeps this one here whatever its --root-dir.
      - name: device-plugins
        hostPath: {path: /var/lib/kubelet/device-plugins, type: Directory}
      - name: pod-resources
        hostPath: {path: {{ printf "%s/pod-resources" $plugin.kubeletDir | clean | quote }}, type: Directory}
      # The pod's own sysfs would hide the host's network interfaces.
      - name: sys
        hostPath: {path: /sys, type: Directory}
      # All of /dev, since /dev/infiniband comes and goes with the drivers. The plugin opens nothing in it.
      - name: dev
        hostPath: {path: /dev, type: Directory}
      # The host's routes and addresses, without the rest of its /proc.
      - name: routes
        hostPath: {path: /proc/1/net, type: Directory}
      - name: history
        hostPath: {path: /var/lib/kubedapl, type: DirectoryOrCreate}
