// Command dapl-device-plugin-dra is dapl-device-plugin with the DRA driver. It is a program of its
// own because that driver's libraries take memory even where they are never called.
package main

import (
	"os"

	"github.com/kubedapl/kubedapl/cmd/internal/plugincmd"
	"github.com/kubedapl/kubedapl/deviceplugin/dra"
)

func main() { os.Exit(plugincmd.Main(&dra.Driver{})) }
