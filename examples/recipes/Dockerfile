# The recipes' image: Debian's packages, and nothing of kubedapl's.
#
#   docker build --tag rdma-workload:1 examples/recipes
ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}
# NetPIPE is the MPI program. mpirun starts ranks with ssh, which needs a named user.
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        libfabric-bin netpipe-openmpi openmpi-bin openssh-server perftest ucx-utils && \
    apt-get clean && \
    rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_* && \
    useradd --uid 1000 --create-home --password '*' user
USER 1000:1000
WORKDIR /home/user
