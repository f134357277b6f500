#!/usr/bin/env bash
# Regenerates what follows from api/ and the chart's values: the deep-copy methods, config/crd, the
# chart's CRD templates and the reference pages.
set -euo pipefail
cd "$(dirname "$0")/.."

# Installed outside the module, so that its dependencies stay out of go.mod.
version=v0.23.0
tools="${XDG_CACHE_HOME:-$HOME/.cache}/kubedapl/controller-gen-$version"
if [[ ! -x $tools/controller-gen ]]; then
	GOBIN=$tools go install "sigs.k8s.io/controller-tools/cmd/controller-gen@$version"
fi

crds=$(mktemp -d)
trap 'rm -rf "$crds"' EXIT
"$tools/controller-gen" object crd paths=./api/... "output:crd:dir=$crds"
go run ./hack/immutable "$crds/kubedapl.io_dapltests.yaml" ttlSecondsAfterFinished

# Helm never upgrades a chart's crds/ folder, so the CRDs are templates that survive an uninstall.
templates=charts/kubedapl/templates/crds
mkdir -p config/crd "$templates"
rm -f config/crd/*.yaml "$templates"/*.yaml
# The API server takes integers and times that Go cannot decode, and one such object would stop the
# operator's watch of its whole kind. So the schemas get the bounds that their formats imply.
time='^[0-9-]{10}T[0-9:]{8}([.][0-9]+)?(Z|[-+][01][0-9]:[0-5][0-9])$'
for crd in "$crds"/*.yaml; do
	awk -v time="$time" '
		function add(line) { print substr($0, 1, match($0, /[^ ]/) - 1) line }
		/^ +format: date-time$/ { add("pattern: " time) }
		/^ +format: int32$/ { high = low = 1 }
		/^ +maximum: / { high = 0 }
		/^ +minimum: / { low = 0 }
		/^ +type: integer$/ { if (high) add("maximum: 2147483647"); if (low) add("minimum: -2147483648"); high = low = 0 }
		{ print }' "$crd" >"config/crd/${crd##*/}"
done
for crd in config/crd/*.yaml; do
	awk '{ gsub(/[{][{]/, "{{ \"{{\" }}"); print }
	     /^  annotations:$/ { print "    helm.sh/resource-policy: keep" }' "$crd" >"$templates/${crd##*/}"
done

go run ./hack/reference
