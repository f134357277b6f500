# Debian 12's containerd is too old for NRI.
module=github.com/containerd/containerd
[[ $CONTAINERD_VERSION == 1.* ]] || module+=/v2
# From a module of our own, since go install refuses the exclude directives of 1.7.
go mod init lab
go get "$module@v$CONTAINERD_VERSION"
CGO_ENABLED=0 go build -mod=mod -o "$OUT/" -ldflags='-s -w' -tags no_btrfs,no_zfs,no_devmapper,no_aufs \
	"$module"/cmd/{containerd,containerd-shim-runc-v2,ctr}
