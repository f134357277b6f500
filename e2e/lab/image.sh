# Builds the Dockerfile of $CHECKOUT on the base image in $BASE, and saves it as
# $ARCHIVE under the name that the chart and the examples use, or with $TAG.
# With no commit stamped on the programs, the image is unpacked again only when their code changes.
GOFLAGS="${GOFLAGS:-} -buildvcs=false" make -C "$CHECKOUT" build BIN="$PWD/context/bin"
cp "$RDMA_CORE/rdma-core.deb" context/bin/
name=kubedapl:${TAG:-$(awk '/^appVersion:/ {gsub(/"/, ""); print $2}' "$CHECKOUT/charts/kubedapl/Chart.yaml")}

buildah() { command buildah --root "$BASE/store" --runroot "$BASE/state" --storage-driver vfs "$@"; }
buildah build --isolation chroot --layers --pull-never --file "$CHECKOUT/Dockerfile" --tag product \
	--build-arg BASE_IMAGE=localhost/base --build-arg BINARIES=prebuilt --build-arg RDMA_CORE=prebuilt context
rm -f "$ARCHIVE"
buildah push product "docker-archive:$ARCHIVE:$name"

# Keep only the layers that the next build can use.
buildah rm --all
buildah rmi --prune
