apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kubedapl-device-plugin
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubedapl.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "kubedapl.selector" "device-plugin" | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {{- include "kubedapl.selector" "device-plugin" | nindent 8 }}
      annotations:
        # The plugin reads its configuration once.
        checksum/config: {{ include "kubedapl.pluginConfig" . | sha256sum | quote }}
    spec:
      serviceAccountName: kubedapl-device-plugin
      imagePullSecrets: {{ .Values.imagePullSecrets | default list | toJson }}
      {{- include "kubedapl.placement" .Values.devicePlugin | nindent 6 }}
      securityContext:
        # The kubelet's sockets belong to root, and under SELinux to the host.
        runAsUser: 0
        seLinuxOptions: {type: spc_t}
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: device-plugin
        image: {{ include "kubedapl.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [dapl-device-plugin]
        args:
        - --node-name=$(NODE_NAME)
        - --root=/host
        - --config=/etc/kubedapl/config.json
        {{- if .Values.devicePlugin.nri }}
        - --nri-socket=/host/nri/nri.sock
        {{- end }}
        {{- if .Values.devicePlugin.cdi }}
        - --cdi-dir=/host/cdi
        {{- end }}
        env:
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        ports:
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 10
          failureThreshold: 6
        resources: {{ .Values.devicePlugin.resources | default dict | toJson }}
        securityContext: {{- include "kubedapl.containerSecurity" . | nindent 10 }}
        volumeMounts:
        - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
        - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
        - {name: sys, mountPath: /host/sys, readOnly: true}
        - {name: dev, mountPath: /host/dev, readOnly: true}
        - {name: routes, mountPath: /host/proc/net, readOnly: true}
        - {name: history, mountPath: /host/var/lib/kubedapl}
        - {name: config, mountPath: /etc/kubedapl, readOnly: true}
        {{- if .Values.devicePlugin.nri }}
        - {name: nri, mountPath: /host/nri, readOnly: true}
        {{- end }}
        {{- if .Values.devicePlugin.cdi }}
        - {name: cdi, mountPath: /host/cdi}
        {{- end }}
      volumes:
      - name: config
        configMap: {name: kubedapl-device-plugin}
      # Folders, and made if missing: the plugin starts without NRI, and finds a socket that is made later or again.
      {{- if .Values.devicePlugin.nri }}
      - name: nri
        hostPath: {path: /var/run/nri, type: DirectoryOrCreate}
      {{- end }}
      {{- if .Values.devicePlugin.cdi }}
      - name: cdi
        hostPath: {path: /var/run/cdi, type: DirectoryOrCreate}
      {{- end }}
      # The kubelet keeps this one here whatever its --root-dir.
      - name: device-plugins
        hostPath: {path: /var/lib/kubelet/device-plugins, type: Directory}
      - name: pod-resources
        hostPath: {path: {{ printf "%s/pod-resources" .Values.devicePlugin.kubeletDir | clean | quote }}, type: Directory}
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
