commonLabels: {team: fabric}
runner: {port: 40000}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {name: monitoring}}}]
  testNamespaces: [default]
operator:
  hostNetwork: true
  ports: {metrics: 9180, health: 9181}
  podLabels: {tier: one}
  podAnnotations: {note: one}
  extraArgs: [--preempt-after=5m]
  affinity: {podAntiAffinity: {}}
  updateStrategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 2}}
devicePlugin:
  hostNetwork: true
  port: 9182
  cdiDir: /run/cdi
  podLabels: {tier: two}
  podAnnotations: {note: two}
  extraArgs: [--kubelet-dir=/var/lib/kubelet]
  affinity: {podAntiAffinity: {}}
