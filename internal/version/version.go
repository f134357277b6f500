// Package version says which build of kubedapl a program is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// Release equals the chart's version and appVersion. It is in the source, and not set by the linker,
// so that go install gives it too.
const Release = "0.2.0"

// String returns what every program prints for --version, after "NAME version ".
func String() string {
	// The module's version names the commit, if the toolchain knew it.
	source := ""
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		source = build.Main.Version + ", "
	}
	return fmt.Sprintf("%s (%s%s %s/%s)", Release, source, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
