# One image holds the operator, the device plugin, dapltest, the DAT provider and perftest.

ARG BASE_IMAGE=debian:bookworm-slim
# Its C library must be no newer than the base image's.
ARG GO_IMAGE=golang:1.26-bookworm
# "compiled" builds from source; "prebuilt" takes bin/ as `make build` left it.
ARG BINARIES=compiled
# "compiled" builds from source; "prebuilt" takes bin/rdma-core.deb from hack/build-rdma-core.sh.
ARG RDMA_CORE=compiled

FROM ${BASE_IMAGE} AS rdma-core-compiled
RUN apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates cmake curl gcc libc6-dev libnl-route-3-dev ninja-build pkgconf python3
COPY hack/build-rdma-core.sh /
RUN /build-rdma-core.sh /rdma-core.deb

FROM scratch AS rdma-core-prebuilt
COPY bin/rdma-core.deb /

FROM rdma-core-${RDMA_CORE} AS rdma-core

FROM ${GO_IMAGE} AS compiled
RUN apt-get update && \
    apt-get install -y --no-install-recommends make libibverbs-dev librdmacm-dev libdapl-dev
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build BIN=/out

FROM scratch AS prebuilt
COPY bin/ /out/

FROM ${BINARIES} AS binaries

FROM ${BASE_IMAGE}
COPY --from=rdma-core /rdma-core.deb /usr/share/kubedapl/
# Debian's dat.conf names adapters that a pod does not have; pods get their own.
RUN apt-get update && \
    apt-get install -y --no-install-recommends /usr/share/kubedapl/rdma-core.deb dapl2-utils libdapl2 perftest && \
    dpkg-divert --rename --divert /usr/bin/dapltest-stock /usr/bin/dapltest && \
    apt-get clean && \
    rm -rf /var/lib/apt/lists/* /etc/dat.conf
COPY --from=binaries /out/libdaplgo.so.2 /usr/lib/
COPY --from=binaries /out/dapl-operator /out/dapl-device-plugin /out/dapl-device-plugin-dra /out/dapltest /usr/local/bin/
COPY --from=binaries /out/dapltest-static /usr/local/lib/kubedapl/dapltest
USER 65532:65532
CMD ["dapltest", "--help"]
