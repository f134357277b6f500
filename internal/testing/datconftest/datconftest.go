// Package datconftest writes the dat.conf of a test or a benchmark.
package datconftest

import (
	"os"
	"path/filepath"

	"github.com/kubedapl/kubedapl/dapl/datconf"
)

// Write puts a dat.conf with entries in folder, and returns its path.
func Write(folder string, entries ...datconf.Entry) (string, error) {
	text, err := datconf.Render("", entries)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "dat.conf")
	return path, os.WriteFile(path, text, 0o600)
}

// Use writes the file, and makes it the one that this process and its children read.
func Use(folder string, entries ...datconf.Entry) error {
	path, err := Write(folder, entries...)
	if err != nil {
		return err
	}
	return os.Setenv(datconf.OverrideVariable, path)
}
