# The image's rdma-core, compiled once. $SCRIPT holds the text of
# hack/build-rdma-core.sh, so that a change to it builds afresh.
bash -c "$SCRIPT" build-rdma-core.sh "$OUT/rdma-core.deb"
