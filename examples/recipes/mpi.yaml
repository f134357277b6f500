# Open MPI over libfabric on two nodes, without root:
#
#   ssh-keygen -q -t ecdsa -N '' -f key
#   kubectl create secret generic mpi-ssh --from-file=key
#   kubectl apply -f examples/recipes/mpi.yaml
#   kubectl wait --for=condition=Complete --timeout=15m job/mpi
#   kubectl logs --selector=job-name=mpi --tail=-1
#
# Pod 0 runs mpirun and rank 0. Pod 1 runs sshd, behind the Service, and rank 1.
apiVersion: v1
kind: Service
metadata: {name: mpi}
spec:
  selector: {job-name: mpi, batch.kubernetes.io/job-completion-index: "1"}
  ports: [{port: 2222}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: mpi}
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
      hostNetwork: true # libfabric needs an address on the port, on InfiniBand too
      restartPolicy: OnFailure
      tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {job-name: mpi}}}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: main
        image: rdma-workload:1 # from the Dockerfile in this folder
        securityContext:
          allowPrivilegeEscalation: false
          capabilities: {drop: [ALL]}
        env:
        - {name: OMPI_MCA_pml, value: cm} # cm for libfabric, or ucx
        # For libfabric. Naming the provider rules out TCP.
        - {name: OMPI_MCA_mtl, value: ofi}
        - {name: OMPI_MCA_mtl_ofi_provider_include, value: "verbs;ofi_rxm"}
        - {name: FI_UNIVERSE_SIZE, value: "2"} # the ranks; by default, the completion queue is too large for rxe
        # For UCX, which Open MPI otherwise uses only on NVIDIA's adapters.
        - {name: OMPI_MCA_opal_common_ucx_devices, value: any}
        - {name: OMPI_MCA_opal_common_ucx_tls, value: any}
        - {name: UCX_TLS, value: "rc,sm,self"}
        - {name: UCX_UD_VERBS_ETH_DGID_CHECK, value: "n"} # only rxe needs this
        volumeMounts: [{name: ssh, mountPath: /ssh}]
        command:
        - bash
        - -ec
        - |
          id
          # One key identifies both the user and the host.
          mkdir -p ~/.ssh
          ssh-keygen -y -f /ssh/key >~/.ssh/authorized_keys

          if [ "$JOB_COMPLETION_INDEX" = 1 ]; then
            # sshd would drop the variables that describe this pod's port.
            env | grep -E '^(KUBEDAPL|FI|UCX|NCCL)_' >~/.ssh/environment
            /usr/sbin/sshd -f /dev/null -p 2222 -h /ssh/key -o PidFile=none \
              -o AuthenticationMethods=publickey -o PermitUserEnvironment=yes
            until [ -e ~/finished ]; do sleep 1; done
            exit
          fi

          echo "worker $(cat ~/.ssh/authorized_keys)" >~/.ssh/known_hosts
          cat >~/.ssh/config <<END
          Host worker
            HostName $MPI_SERVICE_HOST
            HostKeyAlias worker
            Port 2222
            IdentityFile /ssh/key
            ConnectionAttempts 300
          END
          mpirun --host localhost,worker NPopenmpi -l 65536 -u 65536 -p 0 -n 200
          ssh worker touch finished
      volumes:
      - name: ssh
        secret: {secretName: mpi-ssh, defaultMode: 0440}
