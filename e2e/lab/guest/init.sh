# Process 1 of a guest. The kernel's command line sets LAB_GUEST (1, 2...) and LAB_IPV6, and
# /boot/checkout holds the host's path of the source tree.
set -eux
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin HOME=/tmp
# Stock scm would otherwise listen on the management network.
export DAPL_SCM_NETDEV=eth1

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir -p /dev/pts /dev/shm /share
mount -t devpts pts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
mount -t 9p -o trans=virtio,msize=512000 share /share
read -r checkout </boot/checkout
mkdir -p "$checkout"
mount -t 9p -o trans=virtio,msize=512000,ro checkout "$checkout"
mount --make-rshared /
echo "node$LAB_GUEST" >/proc/sys/kernel/hostname
cp /boot/dat.conf /etc/dat.conf

modprobe -a virtio_net crc32_generic rdma_ucm ib_uverbs rdma_rxe siw
. /boot/addresses.sh
sysctl -q net.ipv6.conf.all.keep_addr_on_down=1
ip -batch - <<END
link set lo up
address add $(host 10 "$LAB_GUEST")$prefix dev eth0
address add $(host 11 "$LAB_GUEST")$prefix dev eth1
address add $(host 12 "$LAB_GUEST")$prefix dev eth2
link set eth0 up
link set eth1 up
link set eth2 up
END
rdma link add rxe0 type rxe netdev eth1
rdma link add siw0 type siw netdev eth2
chmod 0666 /dev/infiniband/* # udev's job on a real node

# As the agent's parent, this shell also reaps orphans.
/boot/guest-agent "$(host 10 "$LAB_GUEST")" &
wait
