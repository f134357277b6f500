# ucx_perftest between two nodes, without root:
#
#   kubectl apply -f examples/recipes/ucx.yaml
#   kubectl wait --for=condition=Complete --timeout=15m job/ucx
#   kubectl logs --selector=job-name=ucx --tail=-1
#
# Pod 0 is the server. Pod 1 finds it through the Service, and is restarted if it is too early.
apiVersion: v1
kind: Service
metadata: {name: server-ucx} # UCX would take the variables of a Service named ucx for its own
spec:
  selector: {job-name: ucx, batch.kubernetes.io/job-completion-index: "0"}
  ports: [{port: 13337}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: ucx}
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  activeDeadlineSeconds: 900
  template:
    metadata:
      annotations:
        kubedapl.io/rdma: "1"
    spec:
      hostNetwork: true # RoCE needs this, or an interface of its own. InfiniBand does not
      restartPolicy: OnFailure
      tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {job-name: ucx}}}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: main
        image: rdma-workload:1 # from the Dockerfile in this folder
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        env:
        - {name: UCX_TLS, value: rc} # fail rather than fall back to TCP
        - {name: UCX_UD_VERBS_ETH_DGID_CHECK, value: "n"} # only rxe needs this
        command:
        - bash
        - -ec
        - |
          id
          [ "$JOB_COMPLETION_INDEX" = 0 ] || server=$SERVER_UCX_SERVICE_HOST
          exec ucx_perftest $server -t tag_bw -s 65536 -n 1000 -w 10 -f
