#!/usr/bin/env bash
# Uses dist/ and the last commit as a user would, from outside the checkout. `make test-dist` runs this.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?run make test-dist}"
checkout=$PWD dist=$PWD/dist
module=$(go list -m) commit=$(git rev-parse HEAD) native=$(go env GOOS)_$(go env GOARCH)

fail() {
	echo "FAILED: $*" >&2
	exit 1
}
step() { printf '\n== %s\n' "$*"; }
has_version() {
	local output
	output=$("$1" --version)
	echo "$output"
	[[ $output == *" version $VERSION ("* ]] || fail "$1 is not version $VERSION"
}

[[ -f $dist/SHA256SUMS ]] || fail "there is no dist/SHA256SUMS; run make dist first"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

step "The checksums, and those in the krew manifest"
(cd "$dist" && sha256sum --check --strict SHA256SUMS)
diff <(awk '$1 == "uri:" {sub(/.*\//, ""); name = $0} $1 == "sha256:" {gsub(/"/, ""); print $2 "  " name}' "$dist/dapl.yaml" | sort) \
	<(grep ' kubectl-dapl_' "$dist/SHA256SUMS" | sort) || fail "dapl.yaml does not list the plugin's archives"

step "Each of the plugin's archives is for the platform in its name"
for archive in "$dist"/kubectl-dapl_*.tar.gz; do
	tar -xf "$archive" kubectl-dapl
	built=$(go version -m kubectl-dapl | awk -F= '/GOOS=/ {os = $2} /GOARCH=/ {arch = $2} END {print os "_" arch}')
	echo "${archive##*/}: $built"
	[[ $archive == *_$built.tar.gz ]] || fail "$archive holds a program for $built"
done

step "The programs"
tar -xf "$dist/kubedapl_${VERSION}_$native.tar.gz"
for program in dapl-device-plugin dapl-device-plugin-dra dapl-operator dapltest kubectl-dapl; do has_version "./$program"; done

step "The image archive is an OCI layout"
tar -xf "$dist/kubedapl-image_${VERSION}_$native.tar" oci-layout index.json
grep -o '"org.opencontainers.image.ref.name":"[^"]*"' index.json

step "The chart archive installs, upgrades and uninstalls on a real API server"
cp "$dist/kubedapl-$VERSION.tgz" .
go -C "$checkout" test -count=1 -run '^TestRelease$' ./charts -archive "$work/kubedapl-$VERSION.tgz"

# From here git takes the module from the checkout. Asking for a commit leaves no made-up tag in the module cache.
export GOPRIVATE=$module GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0=url.file://$checkout.insteadOf GIT_CONFIG_VALUE_0=https://$module

step "go install"
GOBIN=$work/installed go install "$module/cmd/dapltest@$commit" "$module/cmd/kubectl-dapl@$commit"
has_version installed/kubectl-dapl
has_version installed/dapltest
installed/dapltest self

step "Another module imports dapl, and runs its examples"
mkdir importer
cd importer
go mod init example.com/importer
cp "$checkout/dapl/example_test.go" .
go get "$module/dapl@$commit" "$module/dapl/provider@$commit"
go test -v . | grep -- '--- PASS: Example'
if go list -deps -test . | grep k8s.io; then fail "importing dapl brings in Kubernetes"; fi

step "All checks passed"
