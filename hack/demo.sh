#!/usr/bin/env bash
# What a new user does, step by step. `make demo` runs this against the lab.
set -euo pipefail
PATH=$PWD/bin:$PATH

show() {
	printf '\n$ %s\n' "$*" >&2
	"$@"
}

trap 'show kubectl get pods,dapltests --all-namespaces -o wide; show kubectl events --all-namespaces --types=Warning' ERR

show kubectl taint nodes --all nvidia.com/gpu=present:NoSchedule
show helm install kubedapl charts/kubedapl --namespace kubedapl --create-namespace --wait --timeout 10m
for node in $(kubectl get nodes -o jsonpath='{.items[*].metadata.name}'); do
	kubectl wait --for=create --for=jsonpath='{.status.ports[0].device}' --timeout=5m "rdmanode/$node" >/dev/null
done
show kubectl get rdmanodes

show kubectl apply -f examples/pod.yaml
show kubectl wait --for=condition=Ready --timeout=5m pod/rdma-pod
show kubectl exec rdma-pod -- cat /etc/dat.conf

show kubectl dapl run roce
show kubectl dapl run iwarp --pool iwarp
show kubectl get dapltests

printf '\n# Now have a port drop its large packets, as a wrong MTU does, and ask whether its node is fit for work.' >&2
show bin/lab exec node2 nft 'table ip mtu { chain in { type filter hook input priority 0; iifname eth1 meta length gt 1000 drop; }; }'
show kubectl dapl run broken --node node2 || true
show kubectl get rdmanodes
[[ $(kubectl get dapltest broken -o 'jsonpath={.status.phase}: {.status.summary}') == 'Failed: Port node2 rxe0:1 drops large packets:'* ]]
show bin/lab exec node2 nft delete table ip mtu
show kubectl dapl run repaired --node node2

printf '\n# Now turn the monitor on, and have a port go silent while its link stays up. No test runs.' >&2
show helm upgrade kubedapl charts/kubedapl --namespace kubedapl --reuse-values --set monitor.enabled=true --wait --timeout 10m >/dev/null
kubectl wait --for=jsonpath='{.status.conditions[?(@.type=="RDMAHealthy")].reason}=Monitored' --timeout=5m nodes --all >/dev/null
show kubectl dapl status
show bin/lab exec node3 nft 'table ip silent { chain in { type filter hook input priority 0; iifname eth1 drop; }; }'
SECONDS=0
show kubectl wait --for=condition=RDMAHealthy=False --timeout=5m node/node3
echo "# That took $SECONDS s." >&2
kubectl wait --for=jsonpath='{.status.ports[?(@.device=="rxe0")].healthy}=false' --timeout=1m rdmanode/node3 >/dev/null
status=$(show kubectl dapl status) || true
echo "$status"
[[ $status == *'Port node3 rxe0:1 fails with every partner'* ]]
