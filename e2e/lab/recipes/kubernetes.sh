# The Kubernetes programs, etcd and helm: from conda-forge if micromamba is
# installed, and otherwise from each project's own releases.
kubernetes=$KUBERNETES_VERSION
helm=$HELM_VERSION
programs="kube-apiserver kube-controller-manager kube-scheduler kube-proxy kubelet kubectl"

if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$PWD/env" --override-channels --channel conda-forge \
		etcd "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" "kubernetes-helm=$helm"
	for program in $programs etcd helm; do cp "env/bin/$program" "$OUT/"; done
	exit
fi

etcd=3.6.5
fetch() { curl --fail --silent --show-error --location --retry 3 --remote-name-all "$@"; }
for program in $programs; do
	fetch "https://dl.k8s.io/release/v$kubernetes/bin/linux/amd64/$program"{,.sha256}
	echo "$(cat "$program.sha256")  $program" | sha256sum --check
	install "$program" "$OUT/"
done
fetch "https://github.com/etcd-io/etcd/releases/download/v$etcd/"{"etcd-v$etcd-linux-amd64.tar.gz",SHA256SUMS}
fetch "https://get.helm.sh/helm-v$helm-linux-amd64.tar.gz"{,.sha256sum}
sha256sum --check --ignore-missing SHA256SUMS helm-*.sha256sum
tar -xf etcd-*.tar.gz -C "$OUT" --strip-components=1 "etcd-v$etcd-linux-amd64/etcd"
tar -xf helm-*.tar.gz -C "$OUT" --strip-components=1 linux-amd64/helm
