#!/usr/bin/env bash
# Runs the pinned golangci-lint, fetching it into the cache first if need be.
set -euo pipefail

version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/kubedapl/golangci-lint-$version
if [[ ! -x $prefix/bin/golangci-lint ]]; then
	if command -v micromamba >/dev/null; then
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "golangci-lint=$version"
	else
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
	fi
fi
# Its cache holds absolute paths, so another checkout's would make it look for nolint comments in that one's files.
export GOLANGCI_LINT_CACHE=${GOLANGCI_LINT_CACHE:-$prefix/cache/$(realpath "$(dirname "$0")" | sha256sum | cut -c-12)}
exec "$prefix/bin/golangci-lint" "$@"
