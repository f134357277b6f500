# The image of examples/recipes, named $NAME. $DOCKERFILE holds that file's text, so
# that a change to it builds afresh. Nodes already have its base layer, from the product's image.
buildah --root "$BASE/store" --runroot "$BASE/state" --storage-driver vfs push base docker-archive:base.tar:base
buildah() { command buildah --root "$PWD/store" --runroot "$PWD/state" --storage-driver vfs "$@"; }
base=$(buildah pull --quiet docker-archive:base.tar)
mkdir context
printf %s "$DOCKERFILE" >context/Dockerfile
buildah build --isolation chroot --pull-never --build-arg "BASE_IMAGE=$base" --tag workload context
buildah push workload "docker-archive:$OUT/workload.tar:$NAME"
