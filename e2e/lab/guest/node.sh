# Prepares a guest to be one of $1 Kubernetes nodes.
set -eu
. /boot/addresses.sh
mount -o ro /dev/vdb /usr/local
mount --mkdir -o noatime,noinit_itable /dev/vdc /var/lib/containerd
modprobe -a overlay bridge br_netfilter veth nf_conntrack nf_tables nft_ct nft_nat nft_masq \
	nft_chain_nat nft_numgen nft_fib_ipv4 nft_fib_ipv6 nft_reject_ipv4 nft_reject_ipv6
sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

for peer in $(seq "$1"); do
	[ "$peer" = "$LAB_GUEST" ] || ip route add "$(pods "$peer")" via "$(host 10 "$peer")"
done
ip route add "$services" dev eth0 # Services, which kube-proxy redirects

mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/lab.conflist <<END
{"cniVersion": "1.0.0", "name": "lab", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "$(pods "$LAB_GUEST")"}}]}
END
