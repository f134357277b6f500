// Command dapl-device-plugin offers a node's RDMA ports to its kubelet.
// Its subcommand discover prints them, and needs no cluster.
package main

import (
	"os"

	"github.com/kubedapl/kubedapl/cmd/internal/plugincmd"
)

func main() { os.Exit(plugincmd.Main(nil)) }
