#!/usr/bin/env bash
# Installs the Debian packages that are missing for the named uses: build, test, lab, bench.
set -euo pipefail

declare -A packages=(
	[build]="gcc libc6-dev libibverbs-dev librdmacm-dev libdapl-dev"
	[test]="ca-certificates chromium curl dapl2-utils fonts-dejavu-core ibverbs-providers perftest tshark"
	[lab]="buildah ca-certificates cmake cpio curl e2fsprogs iproute2 kmod libelf1 libnl-route-3-dev mmdebstrap ninja-build pkgconf python3 qemu-system-x86 xz-utils"
	[bench]="dapl2-utils libfabric-bin perftest qperf ucx-utils"
)

wanted=()
for use in "$@"; do
	read -ra list <<<"${packages[$use]:?is not one of: ${!packages[*]}}"
	wanted+=("${list[@]}")
done
if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
	echo "This is not Debian 12; install the equivalents of: ${wanted[*]}" >&2
	exit 0
fi

missing=()
for package in "${wanted[@]}"; do
	dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
((EUID == 0)) || apt=(sudo "${apt[@]}")
# One unreachable third-party source should not stop the rest; install says if it matters.
"${apt[@]}" update || true
"${apt[@]}" install --no-install-recommends "${missing[@]}"
