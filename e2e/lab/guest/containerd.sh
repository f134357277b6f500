# Runs containerd with the configuration for its major version.
case $(containerd --version) in
*" 1."*) exec containerd --config=/boot/containerd-1.toml "$@" ;;
*) exec containerd --config=/boot/containerd-2.toml "$@" ;;
esac
