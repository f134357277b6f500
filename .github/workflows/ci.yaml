name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # The lab needs Debian 12, and a root that may make network namespaces.
    container: {image: "golang:1.26-bookworm", options: --privileged}
    steps:
    - uses: actions/checkout@v4
      with: {persist-credentials: false}
    - run: git config --global --add safe.directory "$PWD"
    - run: .ci/run
    - name: Keep the lab's logs
      if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: lab-logs
        path: ~/.cache/kubedapl/run/*.log
        include-hidden-files: true

  vulnerabilities:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    container: {image: "golang:1.26-bookworm"}
    steps:
    - uses: actions/checkout@v4
      with: {persist-credentials: false}
    - run: apt-get update && hack/install-packages.sh build
    - run: go run golang.org/x/vuln/cmd/govulncheck@latest ./...

  soak:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    container: {image: "golang:1.26-bookworm", options: --privileged}
    steps:
    - uses: actions/checkout@v4
      with: {persist-credentials: false, fetch-depth: 0} # the upgrade test builds an earlier release
    - run: git config --global --add safe.directory "$PWD"
    - run: apt-get update && make test-soak

  dist:
    if: github.ref_type == 'tag'
    needs: [test, soak]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # Programs that are built here run on any C library from Debian 12's on.
    container: {image: "golang:1.26-bookworm", options: --privileged}
    env:
      BUILDER: buildah --storage-driver=vfs
      IMAGE_FLAGS: --isolation=chroot --build-arg=BINARIES=prebuilt
    steps:
    - uses: actions/checkout@v4
      with: {persist-credentials: false, fetch-depth: 0}
    - run: git config --global --add safe.directory "$PWD"
    - name: The tag is the chart's version
      run: |
        grep -Fx "version: ${GITHUB_REF_NAME#v}" charts/kubedapl/Chart.yaml
    - run: make deps dist test-dist
    - uses: actions/upload-artifact@v4
      with:
        name: dist
        path: dist/
        if-no-files-found: error
