# ib_write_bw between two nodes, without root:
#
#   kubectl apply -f examples/recipes/perftest.yaml
#   kubectl wait --for=condition=Complete --timeout=15m job/perftest
#   kubectl logs --selector=job-name=perftest --tail=-1
#
# Pod 0 is the server. Pod 1 finds it through the Service, and is restarted if it is too early.
apiVersion: v1
kind: Service
metadata: {name: perftest}
spec:
  selector: {job-name: perftest, batch.kubernetes.io/job-completion-index: "0"}
  ports: [{port: 18515}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: perftest}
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
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {job-name: perftest}}}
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
        command:
        - bash
        - -ec
        - |
          id
          port=${KUBEDAPL_PORTS%%,*} # such as mlx5_0:1
          [ "$JOB_COMPLETION_INDEX" = 0 ] || server=$PERFTEST_SERVICE_HOST
          # perftest reads no variable for the traffic class, so pass it the one that UCX gets.
          exec ib_write_bw --ib-dev="${port%:*}" --ib-port="${port#*:}" --tclass="${UCX_IB_TRAFFIC_CLASS:-0}" \
            --size=65536 --iters=1000 --report_gbits --CPU-freq $server
