#!/usr/bin/env bash
# Fills dist/ with the files of a release. `make dist` runs this, after building bin/ and the image.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?run make dist}" "${IMAGE:?}" "${BUILDER:?}" "${BIN:?}" "${PLATFORMS:?}" "${DIST_URL:?}"

# A run that fails leaves the last dist/ as it was.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=$work/dist
mkdir "$out"

# archive NAME FOLDER FILE... packs the files and the licence, and nothing about who built them or when.
archive() {
	tar --create --owner=0 --group=0 --numeric-owner --mtime=@0 LICENSE --directory="$2" "${@:3}" | gzip --no-name >"$out/$1"
}

helm package charts/kubedapl --destination "$out" >/dev/null

native=$(go env GOOS)_$(go env GOARCH)
archive "kubedapl_${VERSION}_$native.tar.gz" "$BIN" dapl-device-plugin dapl-device-plugin-dra dapl-operator dapltest kubectl-dapl libdaplgo.so.2

image=$out/kubedapl-image_${VERSION}_$native.tar
read -ra builder <<<"$BUILDER"
case ${builder[0]##*/} in
docker) "${builder[@]}" save --output "$image" "$IMAGE" ;; # an OCI layout from Docker 25 on
*) "${builder[@]}" push --quiet "$IMAGE" "oci-archive:$image:$IMAGE" ;;
esac

cat >"$out/dapl.yaml" <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: dapl
spec:
  version: v$VERSION
  homepage: https://github.com/kubedapl/kubedapl
  shortDescription: Test an RDMA fabric and find what is broken
  description: |
    Runs kubedapl's fabric tests, shows their reports, lists and quarantines
    RDMA ports, and says why a pod has no working RDMA.
  caveats: All commands but "report -f" need kubedapl's chart in the cluster.
  platforms:
YAML
for platform in $PLATFORMS; do
	os=${platform%/*} arch=${platform#*/}
	name=kubectl-dapl_${VERSION}_${os}_$arch.tar.gz
	echo "Building kubectl-dapl for $platform" >&2
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags='-s -w' -o "$work/" ./cmd/kubectl-dapl
	archive "$name" "$work" kubectl-dapl
	cat >>"$out/dapl.yaml" <<YAML
  - selector:
      matchLabels: {os: $os, arch: $arch}
    uri: $DIST_URL/$name
    sha256: "$(sha256sum <"$out/$name" | cut -d' ' -f1)"
    bin: kubectl-dapl
YAML
done

(cd "$out" && sha256sum -- * >"$work/SHA256SUMS")
mv "$work/SHA256SUMS" "$out"
rm -rf dist
mv "$out" dist
ls -l dist
