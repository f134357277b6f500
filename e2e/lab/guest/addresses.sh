# The lab's addresses, as in network.go. `host NETWORK N` is an address, and `pods N` a node's subnet.
if [ "${LAB_IPV6:-}" = 1 ]; then
	host() { echo "fd10:$1::$2"; }
	pods() { echo "fd10:20:$1::/64"; }
	prefix='/64 nodad' services=fd10:96::/112
else
	host() { echo "10.$1.0.$2"; }
	pods() { echo "10.20.$1.0/24"; }
	prefix=/24 services=10.96.0.0/16
fi
