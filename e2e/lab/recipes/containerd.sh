# Debian 12's containerd is too old for NRI.
module=github.com/containerd/containerd
[[ $CONTAINERD_VERSION == 1.* ]] || module+=/v2
CGO_ENABLED=0 GOBIN=$OUT go install -ldflags='-s -w' -tags no_btrfs,no_zfs,no_devmapper,no_aufs \
	"$module"/cmd/{containerd,containerd-shim-runc-v2,ctr}@"v$CONTAINERD_VERSION"
