version=v0.17.0
CGO_ENABLED=0 GOBIN=$OUT go install -ldflags='-s -w' "sigs.k8s.io/kueue/cmd/kueue@$version"
config=$(go env GOMODCACHE)/sigs.k8s.io/kueue@$version/config/components
cp -r --no-preserve=mode "$config/crd/bases" "$OUT/crds"
cp --no-preserve=mode "$config/webhook/manifests.yaml" "$OUT/webhooks.yaml"
