#!/usr/bin/env bash
# Builds rdma-core's libraries and providers into the Debian package $1, which takes the place of Debian's own.
# Those are too old for today's adapters, and later Debian releases have no uDAPL.
set -euo pipefail

version=65.0
# Of the source files rather than an archive, since Debian and upstream pack them differently.
checksum=39865f6fb251ecb396161893c81900a02a8c7bd7bfad62f04966bb73f71a349b

package=$(realpath --canonicalize-missing "${1:?usage: build-rdma-core.sh FILE.deb}")
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Uses the mirror that apt already has. The checksum stands in for the signature of a suite whose key may be too new.
fetch_from_debian() {
	local mirror apt=(-qq -o "Dir::Etc::SourceList=$work/sid.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o APT::Sandbox::User=root)
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	mkdir -p lists/partial cache
	echo "deb-src [trusted=yes] $mirror sid main" >sid.list
	apt-get "${apt[@]}" update &&
		apt-get "${apt[@]}" source --download-only --tar-only rdma-core &&
		mv "rdma-core_$version.orig.tar.gz" source.tar.gz
}

# Debian keeps only the latest release.
fetch_from_upstream() {
	curl --fail --silent --show-error --location --retry 3 --max-time 300 --output source.tar.gz \
		"https://github.com/linux-rdma/rdma-core/archive/refs/tags/v$version.tar.gz"
}

fetch_from_debian || fetch_from_upstream
mkdir source
tar -xf source.tar.gz -C source --strip-components=1
actual=$(cd source && find . ! -type d -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
if [[ ${actual%% *} != "$checksum" ]]; then
	echo "The source of rdma-core $version has checksum ${actual%% *}, not $checksum. If you changed the version, change that too." >&2
	exit 1
fi

lib=usr/lib/$(gcc -print-multiarch)
cmake -S source -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS='-fstack-protector-strong -D_FORTIFY_SOURCE=2' \
	-DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_INSTALL_LIBDIR="/$lib" -DCMAKE_INSTALL_SYSCONFDIR=/etc -DCMAKE_INSTALL_RUNDIR=/run \
	-DNO_MAN_PAGES=1 -DNO_PYVERBS=1 -DENABLE_VALGRIND=0
DESTDIR=$work/all cmake --build build --target install/strip

mkdir -p root/DEBIAN root/usr/share/doc/kubedapl-rdma-core
rm "all/$lib"/lib{ibmad,ibnetdisc}.so*
(cd all && cp --archive --parents etc/libibverbs.d "$lib"/libibverbs "$lib"/lib*.so.* usr/bin/ibv_dev{ices,info} ../root)
cp source/COPYING.* root/usr/share/doc/kubedapl-rdma-core/
replaced=(libibverbs1 librdmacm1 libibumad3 ibverbs-providers ibverbs-utils)
list() { printf "%s$1, " "${replaced[@]}" | sed 's/, $//'; }
cat >root/DEBIAN/control <<END
Package: kubedapl-rdma-core
Source: rdma-core
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The kubedapl authors
Depends: libc6, libnl-3-200, libnl-route-3-200
Provides: $(list " (= $version)")
Conflicts: $(list "")
Replaces: $(list "")
Description: rdma-core's libraries and providers
END
echo 'activate-noawait ldconfig' >root/DEBIAN/triggers
dpkg-deb --root-owner-group --build root "$package"
