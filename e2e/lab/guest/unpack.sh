# Fills /dev/vdc with containerd's store of the pause image and the archive $1.
set -eu
mount -o ro /dev/vdb /usr/local
mount --mkdir -o noatime,noinit_itable /dev/vdc /var/lib/containerd
modprobe overlay

sh /boot/daemon.sh sh /boot/containerd.sh --log-level=error &
until [ -S /run/containerd/containerd.sock ]; do
	kill -0 $!
	sleep 0.2
done
for archive in /usr/local/share/pause.tar "$1"; do
	ctr --connect-timeout=5m --namespace=k8s.io images import --local "$archive"
done
kill $!
wait
umount /var/lib/containerd
